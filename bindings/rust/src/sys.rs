//! What the crate uses of `telltale.h`.

use std::cell::UnsafeCell;
use std::ffi::c_void;
use std::os::raw::{c_char, c_int};
use std::ptr::null;

pub const INSTANT: c_int = 0;
pub const SPAN: c_int = 1;
pub const COUNTER: c_int = 2;
pub const UNTIMED: c_int = 3;

#[repr(C)]
pub struct FieldDefinition {
    name: *const u8,
    field_type: c_int,
    unit: *const u8,
    enumerators: *const c_void,
    enumerator_count: usize,
}

// SAFETY: it points only at static text.
unsafe impl Sync for FieldDefinition {}

impl FieldDefinition {
    /// `name` ends in NUL.
    pub const fn new(name: &'static str, field_type: c_int) -> Self {
        Self {
            name: name.as_ptr(),
            field_type,
            unit: null(),
            enumerators: null(),
            enumerator_count: 0,
        }
    }
}

#[repr(C)]
pub struct Definition {
    gate: *const u32,
    pub(crate) name: *const c_char,
    kind: *const c_char,
    description: *const c_char,
    shape: c_int,
    fields: *const FieldDefinition,
    field_count: usize,
    sample_every: u32,
    threshold_ns: i64,
}

/// An event type. The recorder registers it at its first event.
#[repr(transparent)]
pub struct Type(pub(crate) UnsafeCell<Definition>);

// SAFETY: only the recorder changes it, and atomically.
unsafe impl Sync for Type {}

impl Type {
    /// # Safety
    /// `name`, and each field's, must end in NUL.
    #[doc(hidden)]
    pub const unsafe fn new(
        name: &'static str,
        shape: c_int,
        fields: &'static [FieldDefinition],
    ) -> Self {
        Self(UnsafeCell::new(Definition {
            gate: null(),
            name: name.as_ptr().cast(),
            kind: null(),
            description: null(),
            shape,
            fields: fields.as_ptr(),
            field_count: fields.len(),
            sample_every: 0,
            threshold_ns: 0,
        }))
    }
}

#[repr(C)]
#[derive(Default)]
pub struct RawSpan([u64; 4]);

extern "C" {
    pub fn telltale_enabled(of: &Type) -> bool;
    pub fn telltale_standard_type(index: usize) -> Option<&'static Type>;
    pub fn telltale_emit(of: &Type, values: *const c_void, count: usize) -> c_int;
    pub fn telltale_emit_at(
        of: &Type,
        time: i64,
        duration: i64,
        values: *const c_void,
        count: usize,
    ) -> c_int;
    pub fn telltale_begin(
        span: *mut RawSpan,
        of: &Type,
        values: *const c_void,
        count: usize,
    ) -> c_int;
    pub fn telltale_end(span: *mut RawSpan, values: *const c_void, count: usize) -> c_int;
    pub fn telltale_now() -> i64;
    pub fn telltale_symbol_sized(text: *const u8, size: usize) -> u32;
    pub fn telltale_capture_stack(skip: usize) -> u32;
    pub fn telltale_label_symbol(address: u64, symbol: u32);
    pub fn telltale_flush() -> c_int;
}
