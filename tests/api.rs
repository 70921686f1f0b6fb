//! What the Rust API promises besides its values: no allocation, and types that cross threads.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::error::Error;
use std::hint::black_box;

use fastrand::Rng;
use floatfold::{Controls, Denorm, Element, Op, Rounding, Undefined, Value, evaluate, f16, typed};

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

struct Counting;

// SAFETY: the system's allocator does the work. Zeroing and growing go through `alloc` by default.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promise is the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// How often this thread allocates during `work`.
fn allocations<R>(work: impl FnOnce() -> R) -> usize {
    let before = ALLOCATIONS.get();
    black_box(work());
    ALLOCATIONS.get() - before
}

#[test]
fn the_counter_sees_an_allocation() {
    assert_eq!([allocations(|| Box::new(1)), allocations(|| 1)], [1, 0]);
}

/// Small numbers are indices, shifts, zeros and subnormals. Their complements are NaNs.
fn bits(rng: &mut Rng) -> u64 {
    [rng.u64(..4), !rng.u64(..4), rng.u64(..), rng.u64(..)][rng.usize(..4)]
}

#[test]
fn evaluate_allocates_for_no_signature_of_any_row() {
    let mut rng = Rng::with_seed(1);
    for &op in Op::ALL {
        for signature in op.signatures() {
            for _ in 0..32 {
                let mut component =
                    |_| if rng.u8(..32) == 0 { Err(Undefined::Operand) } else { Ok(bits(&mut rng)) };
                let operands =
                    Vec::from_iter(signature.operands.iter().map(|&ty| Value::from_fn(ty, &mut component)));
                let controls = Controls::draw(&mut rng);
                let work = || evaluate(op, &operands, Some(signature.results[0]), controls).unwrap();
                assert_eq!(allocations(work), 0, "{op} of {operands:?} under {controls:?}");
            }
        }
    }
}

/// An argument of a typed function.
trait Draw {
    fn draw(rng: &mut Rng) -> Self;
}

macro_rules! elements {
    ($($ty:ty),*) => {$(
        impl Draw for $ty {
            fn draw(rng: &mut Rng) -> Self {
                Self::from_word(bits(rng))
            }
        }
    )*};
}

elements!(bool, u8, i8, u16, i16, u32, i32, u64, i64, f16, f32, f64);

impl<T: Draw, const N: usize> Draw for [T; N] {
    fn draw(rng: &mut Rng) -> Self {
        std::array::from_fn(|_| T::draw(rng))
    }
}

impl Draw for Controls {
    fn draw(rng: &mut Rng) -> Self {
        let mode = Self::uniform(Rounding::ALL[rng.usize(..4)], Denorm::ALL[rng.usize(..2)]);
        Self { no_signed_wrap: rng.bool(), no_unsigned_wrap: rng.bool(), ..mode }
    }
}

/// A function whose arguments can all be drawn.
trait Typed<Arguments> {
    fn call(&self, rng: &mut Rng);
}

macro_rules! arities {
    ($(($($argument:ident)*))*) => {$(
        impl<$($argument: Draw,)* R, F: Fn($($argument),*) -> R> Typed<($($argument,)*)> for F {
            fn call(&self, rng: &mut Rng) {
                black_box(self($($argument::draw(rng)),*));
            }
        }
    )*};
}

arities!((A) (A B) (A B C) (A B C D));

fn check(name: &str, call: &dyn Fn(&mut Rng)) {
    let mut rng = Rng::with_seed(2);
    assert_eq!(allocations(|| (0..256).for_each(|_| call(&mut rng))), 0, "{name}");
}

/// Checks each function with the type arguments in front of it.
macro_rules! functions {
    ($($types:tt: $($name:ident)*;)*) => { $($(functions!(@one $name $types);)*)* };
    (@one $name:ident [$($ty:tt),*]) => {
        check(stringify!($name), &|rng| Typed::call(&typed::$name::<$($ty),*>, rng))
    };
}

macro_rules! of_floats {
    ($($float:ty),*) => {$(functions! {
        [$float]: ceil cross f_abs f_add f_clamp f_div f_max f_min f_mix f_mod f_mul f_negate f_rem f_sign f_sub
            floor fma fma_khr fract frexp frexp_struct inverse_sqrt is_inf is_nan modf modf_struct n_clamp n_max
            n_min round round_even select smooth_step sqrt step trunc
            f_ord_equal f_ord_not_equal f_ord_less_than f_ord_less_than_equal f_ord_greater_than
            f_ord_greater_than_equal f_unord_equal f_unord_not_equal f_unord_less_than f_unord_less_than_equal
            f_unord_greater_than f_unord_greater_than_equal;
        [$float, i32]: convert_f_to_s convert_f_to_u ldexp;
        [i64, $float]: convert_s_to_f convert_u_to_f;
        [$float, 4]: determinant distance dot face_forward length matrix_inverse normalize reflect refract
            vector_times_scalar;
        [$float, 4, 3]: matrix_times_scalar matrix_times_vector outer_product vector_times_matrix;
        [$float, 4, 4, 4]: matrix_times_matrix;
    })*};
}

macro_rules! of_short_floats {
    ($($float:ty),*) => {$(functions! {
        [$float]: acos acosh asin asinh atan atan2 atanh cos cosh degrees exp exp2 log log2 pow radians sin sinh
            tan tanh;
    })*};
}

macro_rules! of_integers {
    ($($int:ty),*) => {$(functions! {
        [$int]: bit_reverse bitwise_and bitwise_or bitwise_xor i_add i_add_carry i_equal i_mul i_not_equal i_sub
            i_sub_borrow not s_abs s_clamp s_div s_max s_min s_mod s_mul_extended s_negate s_rem s_sign u_clamp
            u_div u_max u_min u_mod u_mul_extended s_less_than s_less_than_equal s_greater_than
            s_greater_than_equal u_less_than u_less_than_equal u_greater_than u_greater_than_equal;
        [$int, u32]: bit_count s_convert u_convert shift_left_logical shift_right_arithmetic shift_right_logical;
        [$int, u32, u16]: bit_field_insert bit_field_s_extract bit_field_u_extract;
        [$int, i64, 4]: s_dot s_dot_acc_sat su_dot su_dot_acc_sat u_dot u_dot_acc_sat;
    })*};
}

#[test]
fn no_typed_function_allocates() {
    of_floats!(f16, f32, f64);
    of_short_floats!(f16, f32);
    of_integers!(i8, u64);
    functions! {
        [u64]: find_i_lsb;
        []: find_s_msb find_u_msb logical_and logical_equal logical_not logical_not_equal logical_or
            pack_double2x32 pack_half2x16 pack_snorm2x16 pack_snorm4x8 pack_unorm2x16 pack_unorm4x8
            unpack_double2x32 unpack_half2x16 unpack_snorm2x16 unpack_snorm4x8 unpack_unorm2x16 unpack_unorm4x8
            quantize_to_f16;
        [4]: all any;
        [f32, u32]: bitcast;
        [f64, f16]: f_convert;
    }
}

/// These fail by not compiling.
const _: () = {
    use floatfold::{Batch, TypeError, ValueError, allowed, eval, formula, number, passes};

    const fn is_shareable<T: Send + Sync + Clone + std::fmt::Debug>() {}
    const fn is_error<T: Error + Send + Sync + 'static>() {}

    is_shareable::<(
        Op,
        Value,
        Controls,
        Batch,
        eval::Evaluator,
        allowed::Judge,
        allowed::Allowed,
        allowed::Violation,
    )>();
    is_shareable::<(passes::Options, passes::Folded, formula::Expr)>();
    is_error::<Undefined>();
    is_error::<TypeError>();
    is_error::<ValueError>();
    is_error::<number::UnknownName>();
    is_error::<eval::ColumnError>();
    is_error::<eval::OperandError>();
    is_error::<formula::FormulaError>();
    is_error::<passes::Error>();
};
