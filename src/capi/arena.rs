//! Keeps alive the arrays and texts that a structure for C points to.

use std::any::Any;
use std::ffi::c_char;
use std::ptr::null;

#[derive(Default)]
pub(super) struct Arena(Vec<Box<dyn Any>>);

/// C sees only the first field.
#[repr(C)]
struct Owner<T>(T, Arena);

impl Arena {
    pub fn array<T: 'static>(&mut self, values: Vec<T>) -> *const T {
        let start = if values.is_empty() { null() } else { values.as_ptr() };
        self.0.push(Box::new(values));
        start
    }

    /// Converts each of some values, and keeps the results.
    pub fn map<T, U: 'static>(
        &mut self,
        values: &[T],
        mut convert: impl FnMut(&mut Self, &T) -> U,
    ) -> *const U {
        let converted = values.iter().map(|value| convert(self, value)).collect();
        self.array(converted)
    }

    pub fn text(&mut self, text: &str) -> *const c_char {
        self.array([text.as_bytes(), &[0]].concat()).cast()
    }

    /// Null stands for no text.
    pub fn optional(&mut self, text: Option<&str>) -> *const c_char {
        text.map_or(null(), |text| self.text(text))
    }

    /// Gives `root` to C, and with it all that is kept here.
    pub fn hand_over<T>(self, root: T) -> *mut T {
        Box::into_raw(Box::new(Owner(root, self))).cast()
    }

    /// # Safety
    /// `root` is null, or comes from [`hand_over`](Self::hand_over) and is not used again.
    pub unsafe fn free<T>(root: *mut T) {
        // SAFETY: `hand_over` made the pointer from a box of this type.
        unsafe { super::free(root.cast::<Owner<T>>()) }
    }
}
