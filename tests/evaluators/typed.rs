//! The typed functions pass their operands, controls and undefined cases through.

use floatfold::{Controls, Denorm, Mode, Rounding, Undefined, f16, typed};

const DEFAULT: Mode = Mode { rounding: Rounding::Rte, denorm: Denorm::Preserve };

#[test]
fn each_width_has_its_own_mode() {
    let controls = Controls { f16: Mode { rounding: Rounding::Rtp, ..DEFAULT }, ..Controls::default() };
    assert_eq!(typed::f_div(f16::ONE, f16::from_bits(0x4200), controls).to_bits(), 0x3556);
    assert_eq!(typed::f_div(1.0f64, 3.0, controls).to_bits(), 0x3fd5_5555_5555_5555);
    assert_eq!(typed::f_convert::<f32, f16>(f32::from_bits(1), controls).to_bits(), 1);

    let flushing_source = Controls { f32: Mode { denorm: Denorm::Flush, ..DEFAULT }, ..controls };
    assert_eq!(typed::f_convert::<f32, f16>(f32::from_bits(1), flushing_source).to_bits(), 0);
}

#[test]
fn signedness_comes_from_the_opcode() {
    assert_eq!(typed::s_min(u32::MAX, 1), u32::MAX);
    assert_eq!(typed::u_min(-1i32, 1), 1);
    assert_eq!(typed::s_convert::<u16, i32>(0xffff), -1);
    assert_eq!(typed::u_convert::<i16, i32>(-1), 0xffff);
    assert_eq!(typed::shift_right_logical(-128i8, 7u64), Ok(1));
    assert_eq!(typed::s_mod(7i64, -3), Ok(-2));
}

#[test]
fn arrays_are_vectors_and_matrices_of_columns() {
    let controls = Controls::default();
    let matrix = [[1.0f32, 2.0], [3.0, 4.0], [5.0, 6.0]];
    assert_eq!(typed::matrix_times_vector(matrix, [1.0, 10.0, 100.0], controls), [531.0, 642.0]);
    assert_eq!(typed::vector_times_matrix([1.0, 10.0], matrix, controls), [21.0, 43.0, 65.0]);
    assert_eq!(
        typed::outer_product([1.0, 2.0], [1.0, 3.0, 5.0], controls),
        [[1.0, 2.0], [3.0, 6.0], [5.0, 10.0]]
    );
    assert_eq!(typed::matrix_inverse([[1.0, 2.0], [3.0, 4.0]], controls), Ok([[-2.0, 1.0], [1.5, -0.5]]));
    assert_eq!(typed::length([-3.0], controls), 3.0);
    assert_eq!(typed::pack_half2x16([1.0, 2.0], controls), 0x4000_3c00);
    assert_eq!(typed::s_dot::<i8, i32, 2>([-1, 2], [100, 100]), 100);
    assert!(typed::any([false, true]) && !typed::all([false, true]));
}

#[test]
fn undefined_cases_are_errors() {
    let controls = Controls::default();
    assert_eq!(typed::n_clamp(0.0, 1.0, -1.0, controls), Err(Undefined::BoundsReversed));
    assert_eq!(typed::s_rem(i32::MIN, -1), Err(Undefined::DivisionOverflow));
    assert_eq!(typed::frexp_struct(6.0, controls), Ok((0.75, 3)));
    assert_eq!(typed::frexp_struct(f32::INFINITY, controls), Err(Undefined::NotFinite));
    assert_eq!(typed::matrix_inverse([[1.0, 2.0], [2.0, 4.0]], controls), Err(Undefined::Singular));
}
