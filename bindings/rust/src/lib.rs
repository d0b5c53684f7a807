//! Records typed events with the Telltale flight recorder. Run the program under `telltale record`.
//!
//! ```
//! use telltale::Address;
//!
//! telltale::instant!(fn alloc = "vm.alloc"(address: Address, size: u32));
//! telltale::span!(fn phase = "vm.phase"(name: &str));
//!
//! phase("start-up").run(|| alloc(Address(0x1000), 16));
//! ```
//!
//! An emit takes no lock and allocates nothing, so it may be called inside a global allocator.

mod fields;
#[doc(hidden)]
pub mod sys;

use std::ffi::CStr;
use std::io;

pub use fields::{Address, Borrowed, Field, Stack, Symbol, Value};
pub use sys::Type;

/// Values that do not suit their type's fields. The event is counted as lost.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mismatch;

fn checked(error: std::os::raw::c_int) -> Result<(), Mismatch> {
    if error == 0 {
        Ok(())
    } else {
        Err(Mismatch)
    }
}

impl Type {
    /// A type of the `gc`, `heap` or `par` domain, such as `"gc.pause"`. Look it up once.
    pub fn standard(name: &str) -> Option<&'static Type> {
        // SAFETY: the recorder's types are static, and their names never change.
        (0..).map_while(|index| unsafe { sys::telltale_standard_type(index) }).find(|found| {
            unsafe { CStr::from_ptr((*found.0.get()).name) }.to_bytes() == name.as_bytes()
        })
    }

    /// Whether its events would be recorded now.
    pub fn enabled(&'static self) -> bool {
        // SAFETY: the type lasts.
        unsafe { sys::telltale_enabled(self) }
    }

    #[inline]
    pub fn emit(&'static self, values: &[Value]) -> Result<(), Mismatch> {
        // SAFETY: the values are checked against the type, and copied.
        checked(unsafe { sys::telltale_emit(self, values.as_ptr().cast(), values.len()) })
    }

    /// With a time from [`now`]. `duration` is 0 unless it is a span.
    pub fn emit_at(
        &'static self,
        time: i64,
        duration: i64,
        values: &[Value],
    ) -> Result<(), Mismatch> {
        // SAFETY: as for `emit`.
        checked(unsafe {
            sys::telltale_emit_at(self, time, duration, values.as_ptr().cast(), values.len())
        })
    }

    #[inline]
    pub fn span<'a, const N: usize>(&'static self, values: [Value<'a>; N]) -> Span<'a, N> {
        Span { of: self, values, raw: sys::RawSpan::default() }
    }
}

/// A span that has not begun. It must stay in one place while it is open, which borrowing it ensures.
#[must_use = "a span records nothing until `run` or `begin`"]
pub struct Span<'a, const N: usize> {
    of: &'static Type,
    values: [Value<'a>; N],
    raw: sys::RawSpan,
}

impl<'a, const N: usize> Span<'a, N> {
    /// Keeps it open while `work` runs, or until `work` panics.
    #[inline]
    pub fn run<T>(mut self, work: impl FnOnce() -> T) -> T {
        let _open = self.begin();
        work()
    }

    #[inline]
    pub fn begin(&mut self) -> OpenSpan<'_, 'a, N> {
        // SAFETY: as for `emit`. The recorder never follows its pointer to the span.
        unsafe { sys::telltale_begin(&mut self.raw, self.of, self.values.as_ptr().cast(), N) };
        OpenSpan(self)
    }
}

/// Ends its span when it is dropped, on any thread.
#[must_use = "the span ends when this is dropped"]
pub struct OpenSpan<'s, 'a, const N: usize>(&'s mut Span<'a, N>);

impl<'a, const N: usize> OpenSpan<'_, 'a, N> {
    /// Fills in a field that was not known at the beginning.
    pub fn set(&mut self, index: usize, value: impl Field<'a>) {
        self.0.values[index] = value.value();
    }
}

impl<const N: usize> Drop for OpenSpan<'_, '_, N> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: `begin` filled in the span.
        unsafe { sys::telltale_end(&mut self.0.raw, self.0.values.as_ptr().cast(), N) };
    }
}

/// `CLOCK_MONOTONIC`, in nanoseconds.
pub fn now() -> i64 {
    // SAFETY: it has no preconditions.
    unsafe { sys::telltale_now() }
}

/// Writes every event so far, and syncs the file.
pub fn flush() -> io::Result<()> {
    // SAFETY: it has no preconditions.
    match unsafe { sys::telltale_flush() } {
        0 => Ok(()),
        error => Err(io::Error::from_raw_os_error(error)),
    }
}

/// The values of an event of a [standard](Type::standard) type.
#[macro_export]
macro_rules! values {
    ($($value:expr),* $(,)?) => { [$($crate::Field::value($value)),*] };
}

/// `scope!(phase("mark"));` keeps a span open to the end of the block.
#[macro_export]
macro_rules! scope {
    ($span:expr) => {
        let mut span = $span;
        let _open = span.begin();
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! define {
    ($shape:ident, $name:literal, $($field:ident: $rust:ty),*) => {{
        const COUNT: usize = <[&str]>::len(&[$(stringify!($field)),*]);
        static FIELDS: [$crate::sys::FieldDefinition; COUNT] = [$(
            $crate::sys::FieldDefinition::new(concat!(stringify!($field), "\0"), <$rust as $crate::Field>::TYPE)
        ),*];
        // SAFETY: each name has just been given its NUL.
        static TYPE: $crate::Type = unsafe { $crate::Type::new(concat!($name, "\0"), $crate::sys::$shape, &FIELDS) };
        &TYPE
    }};
}

#[doc(hidden)]
#[macro_export]
macro_rules! point {
    ($shape:ident, $(#[$doc:meta])* $seen:vis fn $function:ident = $name:literal($($field:ident: $rust:ty),* $(,)?)) => {
        $(#[$doc])*
        #[inline]
        $seen fn $function($($field: $rust),*) {
            // The values have the fields' own types, so they cannot fail to suit them.
            let _ = $crate::define!($shape, $name, $($field: $rust),*).emit(&$crate::values![$($field),*]);
        }
    };
}

/// Defines a function that records an instant: `instant!(pub fn note = "app.note"(text: &str));`
#[macro_export]
macro_rules! instant {
    ($($definition:tt)*) => { $crate::point!(INSTANT, $($definition)*); };
}

/// As [`instant!`], for numbers that are levels, such as a heap's size.
#[macro_export]
macro_rules! counter {
    ($($definition:tt)*) => { $crate::point!(COUNTER, $($definition)*); };
}

/// As [`instant!`], but reads no clock: the event takes the time of the one before it.
#[macro_export]
macro_rules! untimed {
    ($($definition:tt)*) => { $crate::point!(UNTIMED, $($definition)*); };
}

/// Defines a function that gives a [`Span`].
#[macro_export]
macro_rules! span {
    ($(#[$doc:meta])* $seen:vis fn $function:ident = $name:literal($($field:ident: $rust:ty),* $(,)?)) => {
        $(#[$doc])*
        #[inline]
        $seen fn $function<'a>($($field: <$rust as $crate::Borrowed<'a>>::As),*)
            -> $crate::Span<'a, { <[&str]>::len(&[$(stringify!($field)),*]) }> {
            $crate::define!(SPAN, $name, $($field: $rust),*).span($crate::values![$($field),*])
        }
    };
}
