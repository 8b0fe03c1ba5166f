//! Looks into built-in objects without counting references, which on the stable ABI would cost
//! two calls for each and dirty its cache line.
#![allow(unsafe_code)]

use std::{marker::PhantomData, ptr, slice};

use pyo3::{ffi, prelude::*};

use super::parts::Scalar;

type GetItem = unsafe extern "C" fn(*mut ffi::PyObject, isize) -> *mut ffi::PyObject;

/// An object that stays alive and unchanged for `'a`. A subclass counts as an unknown type.
#[derive(Clone, Copy)]
pub struct Peek<'a>(*mut ffi::PyObject, PhantomData<&'a Bound<'a, PyAny>>);

impl<'a> Peek<'a> {
    /// # Safety
    ///
    /// No Python code may run until the last use of it and of all that comes from it: the caller
    /// keeps the interpreter lock, calls nothing of Python's but these methods, and stops once
    /// `str`, `text` or `scalar` has given `None`, since a failure may have run the collector.
    pub unsafe fn new(object: &'a Bound<'_, PyAny>) -> Self {
        Self(object.as_ptr(), PhantomData)
    }

    /// An object that another holds. Most of the time goes in waiting for memory, so it is sent for.
    #[inline(always)]
    fn inner(object: *mut ffi::PyObject) -> Self {
        #[cfg(target_arch = "x86_64")]
        for offset in [0, 64] {
            use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
            // SAFETY: every x86-64 processor has the instruction, which faults on no address.
            unsafe { _mm_prefetch::<_MM_HINT_T0>(object.wrapping_byte_add(offset).cast()) };
        }
        Self(object, PhantomData)
    }

    pub fn to_owned<'py>(self, py: Python<'py>) -> Bound<'py, PyAny> {
        // SAFETY: the object is alive.
        unsafe { Bound::from_borrowed_ptr(py, self.0) }
    }

    #[inline]
    fn is(self, class: *mut ffi::PyTypeObject) -> bool {
        // SAFETY: the object is alive.
        unsafe { ffi::Py_TYPE(self.0) == class }
    }

    #[inline]
    pub fn is_none(self) -> bool {
        // SAFETY: it only takes an address.
        self.0 == unsafe { ffi::Py_None() }
    }

    #[inline(always)]
    pub fn str(self) -> Option<&'a str> {
        if !self.is(&raw mut ffi::PyUnicode_Type) {
            return None;
        }
        let mut size = 0;
        // SAFETY: it is a live `str`, so the call returns null, or `size` bytes of UTF-8 that the
        // object owns and never changes.
        unsafe {
            let start = ffi::PyUnicode_AsUTF8AndSize(self.0, &mut size);
            if start.is_null() {
                ffi::PyErr_Clear();
                return None;
            }
            Some(str::from_utf8_unchecked(slice::from_raw_parts(start.cast(), size as usize)))
        }
    }

    /// `bytes`, or the UTF-8 of a `str`.
    #[inline(always)]
    pub fn text(self) -> Option<&'a [u8]> {
        if !self.is(&raw mut ffi::PyBytes_Type) {
            return self.str().map(str::as_bytes);
        }
        // SAFETY: it is a live `bytes`, which owns that many and never changes them.
        Some(unsafe {
            let start = ffi::PyBytes_AsString(self.0);
            slice::from_raw_parts(start.cast(), ffi::PyBytes_Size(self.0) as usize)
        })
    }

    #[inline]
    pub fn scalar(self) -> Option<Scalar<'a>> {
        if self.is(&raw mut ffi::PyLong_Type) {
            let mut overflow = 0;
            // SAFETY: it is a live `int`, for which the call raises nothing.
            let number = unsafe { ffi::PyLong_AsLongLongAndOverflow(self.0, &mut overflow) };
            (overflow == 0).then_some(Scalar::Int(number))
        } else if self.is(&raw mut ffi::PyBool_Type) {
            // SAFETY: it only takes an address.
            Some(Scalar::Bool(self.0 == unsafe { ffi::Py_True() }))
        } else {
            self.text().map(Scalar::Text)
        }
    }

    /// The length of a list or a tuple, and the function that gives an item.
    #[inline(always)]
    fn sequence(self) -> Option<(isize, GetItem)> {
        let get = match self {
            _ if self.is(&raw mut ffi::PyList_Type) => ffi::PyList_GetItem,
            _ if self.is(&raw mut ffi::PyTuple_Type) => ffi::PyTuple_GetItem,
            _ => return None,
        };
        // SAFETY: both types keep their length there.
        Some((unsafe { ffi::Py_SIZE(self.0) }, get))
    }

    /// The items of a list or a tuple.
    #[inline(always)]
    pub fn items(self) -> Option<impl Iterator<Item = Self>> {
        let (length, get) = self.sequence()?;
        // SAFETY: the place is in range, and the unchanged sequence keeps its item alive.
        Some((0..length).map(move |at| Self::inner(unsafe { get(self.0, at) })))
    }

    /// The same, if there are two.
    #[inline(always)]
    pub fn pair(self) -> Option<(Self, Self)> {
        let (2, get) = self.sequence()? else { return None };
        // SAFETY: as for `items`.
        Some(unsafe { (Self::inner(get(self.0, 0)), Self::inner(get(self.0, 1))) })
    }

    /// The keys and values of a dict.
    #[inline]
    pub fn entries(self) -> Option<impl Iterator<Item = (Self, Self)>> {
        let mut place = 0;
        self.is(&raw mut ffi::PyDict_Type).then_some(std::iter::from_fn(move || {
            let (mut key, mut value) = (ptr::null_mut(), ptr::null_mut());
            // SAFETY: it is a live dict, which is unchanged and so keeps its entries alive.
            let is_found = unsafe { ffi::PyDict_Next(self.0, &mut place, &mut key, &mut value) };
            (is_found != 0).then(|| (Self::inner(key), Self::inner(value)))
        }))
    }
}
