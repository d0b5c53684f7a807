//! The types that an event's fields may have.

use std::marker::PhantomData;
use std::mem::{size_of_val, MaybeUninit};
use std::os::raw::c_int;

use crate::sys;

/// One field's value, as `telltale_value`. The recorder reads only the members that its type uses.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Value<'a> {
    field_type: c_int,
    integer: MaybeUninit<u64>,
    real: MaybeUninit<f64>,
    data: MaybeUninit<*const u8>,
    size: MaybeUninit<usize>,
    borrowed: PhantomData<&'a [u8]>,
}

// SAFETY: it holds numbers, or a shared borrow of numbers.
unsafe impl Send for Value<'_> {}

impl<'a> Value<'a> {
    #[inline]
    fn integer(field_type: c_int, integer: u64) -> Self {
        Self {
            field_type,
            integer: MaybeUninit::new(integer),
            real: MaybeUninit::uninit(),
            data: MaybeUninit::uninit(),
            size: MaybeUninit::uninit(),
            borrowed: PhantomData,
        }
    }

    #[inline]
    fn real(field_type: c_int, real: f64) -> Self {
        Self { real: MaybeUninit::new(real), ..Self::integer(field_type, 0) }
    }

    #[inline]
    fn slice<T>(field_type: c_int, items: &'a [T]) -> Self {
        Self {
            data: MaybeUninit::new(items.as_ptr().cast()),
            size: MaybeUninit::new(size_of_val(items)),
            ..Self::integer(field_type, 0)
        }
    }
}

/// A type that a field may have.
pub trait Field<'a> {
    /// Its `telltale_field_type`.
    const TYPE: c_int;
    fn value(self) -> Value<'a>;
}

/// Gives a field's type the lifetime of a span's values, which a macro cannot write into it.
#[doc(hidden)]
pub trait Borrowed<'a> {
    type As;
}

impl<'a, T: ?Sized + 'a> Borrowed<'a> for &T {
    type As = &'a T;
}

macro_rules! owned {
    ($($rust:ty),*) => {$(
        impl Borrowed<'_> for $rust {
            type As = Self;
        }
    )*};
}

owned!(u8, u16, u32, u64, usize, i8, i16, i32, i64, isize, f32, f64, bool, Address, Symbol, Stack);

/// An address in the program, which may have a label.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address(pub u64);

impl Address {
    pub fn of<T>(pointer: *const T) -> Self {
        Self(pointer as u64)
    }

    /// Names it from now on.
    pub fn label(self, name: Symbol) {
        // SAFETY: the address is only recorded.
        unsafe { sys::telltale_label_symbol(self.0, name.0) }
    }
}

/// An interned string. The default is none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Symbol(u32);

impl Symbol {
    pub fn new(text: &str) -> Self {
        // SAFETY: the text is copied.
        Self(unsafe { sys::telltale_symbol_sized(text.as_ptr(), text.len()) })
    }
}

/// An interned call stack. The default is none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stack(u32);

impl Stack {
    /// The calling thread's.
    #[inline(always)]
    pub fn capture() -> Self {
        // SAFETY: it has no preconditions.
        Self(unsafe { sys::telltale_capture_stack(0) })
    }
}

const ARRAY: c_int = 64;

macro_rules! field {
    ($rust:ty, $code:expr, |$it:ident| $make:ident($($contents:tt)*)) => {
        impl<'a> Field<'a> for $rust {
            const TYPE: c_int = $code;
            #[inline]
            fn value(self) -> Value<'a> {
                let $it = self;
                Value::$make(Self::TYPE, $($contents)*)
            }
        }
    };
}

macro_rules! numbers {
    ($make:ident as $wide:ty: $($rust:ty = $code:expr),*) => {$(
        field!($rust, $code, |it| $make(it as $wide));
        field!(&'a [$rust], ARRAY + $code, |it| slice(it));
    )*};
}

numbers!(integer as u64: u8 = 1, u16 = 2, u32 = 3, u64 = 4, usize = 4);
numbers!(integer as u64: i8 = 5, i16 = 6, i32 = 7, i64 = 8, isize = 8);
numbers!(real as f64: f32 = 9, f64 = 10);
field!(bool, 11, |it| integer(it.into()));
field!(Address, 12, |it| integer(it.0));
field!(Symbol, 14, |it| integer(it.0.into()));
field!(Stack, 15, |it| integer(it.0.into()));
field!(&'a str, 16, |it| slice(it.as_bytes()));
