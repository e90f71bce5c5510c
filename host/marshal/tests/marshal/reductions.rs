//! Every operator on every type, in both byte orders.

use fastrand::Rng;
use wasmpi_marshal::Operator::{self, *};
use wasmpi_marshal::{Buffer, Datatype, Memory, Reduction, Representation};

use crate::support::{contents, for_seeds, holding, named, predefined};

const ORDERS: [Representation; 2] = [Representation::WASM32, Representation::WASM32.big_endian()];

#[derive(Clone, Copy, PartialEq)]
enum Scalar {
    Signed,
    Unsigned,
    Real,
}

/// The scalars of one element of a predefined type, with their sizes.
fn scalars(datatype: &Datatype) -> Vec<(Scalar, usize)> {
    let (name, size) = (datatype.name(), datatype.size() as usize);
    let has = |words: &[&str]| words.iter().any(|word| name.contains(word));
    let scalar = match () {
        () if has(&["FLOAT", "DOUBLE", "REAL", "COMPLEX"]) => Scalar::Real,
        () if has(&["UNSIGNED", "UINT", "WCHAR", "BYTE"]) => Scalar::Unsigned,
        () => Scalar::Signed,
    };
    match () {
        () if has(&["COMPLEX", "_2"]) => vec![(scalar, size / 2); 2],
        () if name.ends_with("_INT") && name != "MPI_INT" => {
            vec![(scalar, size - 4), (Scalar::Signed, 4)]
        }
        () => vec![(scalar, size)],
    }
}

/// A small whole number as a scalar. Zero is negative when `value` is.
fn encode(value: f64, (scalar, size): (Scalar, usize), order: Representation) -> Vec<u8> {
    let bits = if scalar == Scalar::Real {
        let exponent_bits = [5, 8, 11, 15][size.ilog2() as usize - 1];
        let (fraction_bits, magnitude) = (8 * size as u32 - 1 - exponent_bits, value.abs() as u128);
        let unsigned = magnitude.checked_ilog2().map_or(0, |power| {
            let exponent = (1 << (exponent_bits - 1)) - 1 + u128::from(power);
            exponent << fraction_bits | (magnitude - (1 << power)) << (fraction_bits - power)
        });
        u128::from(value.is_sign_negative()) << (8 * size - 1) | unsigned
    } else {
        value as i128 as u128
    };
    if order.is_big_endian() {
        bits.to_be_bytes()[16 - size..].to_vec()
    } else {
        bits.to_le_bytes()[..size].to_vec()
    }
}

fn apply(operator: Operator, scalar: Scalar, left: &[f64], right: &[f64]) -> Vec<f64> {
    let (a, b) = (left[0], right[0]);
    // A negative number stands for a large unsigned one.
    let key = |value: f64| {
        if scalar == Scalar::Unsigned && value < 0.0 {
            value + 1e9
        } else {
            value
        }
    };
    let truth = |truth: bool| f64::from(u8::from(truth));
    vec![match operator {
        Sum => return left.iter().zip(right).map(|(a, b)| a + b).collect(),
        Prod if left.len() == 2 => {
            return vec![a * b - left[1] * right[1], a * right[1] + left[1] * b];
        }
        MinLoc | MaxLoc if a == b => return vec![a, left[1].min(right[1])],
        Min | MinLoc => return if key(b) < key(a) { right } else { left }.to_vec(),
        Max | MaxLoc => return if key(b) > key(a) { right } else { left }.to_vec(),
        Replace => return right.to_vec(),
        NoOp => return left.to_vec(),
        Prod => a * b,
        BitAnd => (a as i64 & b as i64) as f64,
        BitOr => (a as i64 | b as i64) as f64,
        BitXor => (a as i64 ^ b as i64) as f64,
        LogicalAnd => truth(a != 0.0 && b != 0.0),
        LogicalOr => truth(a != 0.0 || b != 0.0),
        LogicalXor => truth((a != 0.0) != (b != 0.0)),
    }]
}

fn operators() -> impl Iterator<Item = Operator> {
    (0..0x100).filter_map(Operator::predefined)
}

#[test]
fn every_kernel_gives_the_model_s_result() {
    let mut rng = Rng::with_seed(0);
    for (datatype, order) in predefined().flat_map(|datatype| ORDERS.map(|order| (datatype, order)))
    {
        let scalars = scalars(datatype);
        let bytes = |values: &[f64]| -> Vec<u8> {
            values
                .iter()
                .zip(scalars.iter().cycle())
                .flat_map(|(&value, &scalar)| encode(value, scalar, order))
                .collect()
        };
        for operator in operators() {
            let Ok(reduction) = Reduction::new(operator, datatype, order) else {
                continue;
            };
            let [left, right] = [(); 2].map(|()| {
                (0..83 * scalars.len())
                    .map(|_| rng.i8(-4..=4).into())
                    .collect::<Vec<f64>>()
            });
            let pairs = left.chunks(scalars.len()).zip(right.chunks(scalars.len()));
            let expected: Vec<_> = pairs
                .flat_map(|(left, right)| apply(operator, scalars[0].0, left, right))
                .collect();
            let to = holding(&bytes(&left), datatype);
            reduction.fold(&[to.source(), bytes(&right)[..].into()], &to);
            assert_eq!(
                contents(&to),
                bytes(&expected),
                "{operator:?} on {datatype:?} in {order:?}"
            );
        }
    }
}

#[test]
fn each_kind_of_type_takes_its_operators() {
    let cases = [
        (
            "INT UNSIGNED_LONG CHAR AINT INTEGER16",
            "SUM MIN MAX PROD BAND BOR BXOR LAND LOR LXOR",
        ),
        ("FLOAT LONG_DOUBLE REAL2", "SUM MIN MAX PROD LAND LOR LXOR"),
        ("C_DOUBLE_COMPLEX COMPLEX32", "SUM PROD"),
        ("C_BOOL LOGICAL", "LAND LOR LXOR"),
        ("BYTE", "BAND BOR BXOR"),
        (
            "FLOAT_INT DOUBLE_INT LONG_INT 2INT SHORT_INT LONG_DOUBLE_INT 2REAL 2DOUBLE_PRECISION 2INTEGER",
            "MINLOC MAXLOC",
        ),
    ];
    for (names, expected) in cases {
        for datatype in names.split(' ').map(named) {
            let derived = Datatype::indexed(&[(0, 2), (400, 1)], datatype).unwrap();
            let defined = operators()
                .filter(|&operator| Reduction::new(operator, &derived, ORDERS[0]).is_ok());
            let defined: Vec<_> = defined.map(|operator| &operator.name()[4..]).collect();
            assert_eq!(
                defined.join(" "),
                format!("{expected} REPLACE NO_OP"),
                "{datatype:?}"
            );
        }
    }
    let mixed =
        Datatype::structure(&[(0, 1, named("INT").clone()), (4, 1, named("FLOAT").clone())])
            .unwrap();
    let error = Reduction::new(Sum, &mixed, ORDERS[0]).unwrap_err();
    assert_eq!(
        (error.class(), error.to_string().as_str()),
        (10, "MPI_SUM is not defined for a derived type of 8 bytes")
    );
}

#[test]
fn many_inputs_fold_from_the_left_whatever_their_layout() {
    for_seeds(300, |rng| {
        let count = rng.u64(1..1500);
        let buffer = |rng: &mut Rng| {
            let extent = [8, 8, 11, 16][rng.usize(..4)];
            let datatype = Datatype::resized(named("DOUBLE"), 0, extent).unwrap();
            let buffer = Buffer::new(
                &Memory::host(vec![0; 16 * count as usize + 8]),
                rng.i64(0..8),
                count,
                &datatype,
            )
            .unwrap();
            // Unlike magnitudes make the sum depend on its order.
            let values: Vec<_> = (0..count)
                .map(|_| rng.f64() * 10_f64.powi(rng.i32(-9..9)))
                .collect();
            buffer.write(
                0,
                values
                    .iter()
                    .flat_map(|value| value.to_le_bytes())
                    .collect::<Vec<_>>()[..]
                    .into(),
            );
            (buffer, values)
        };
        let inputs: Vec<_> = (0..rng.usize(1..6)).map(|_| buffer(rng)).collect();
        let to = if rng.bool() {
            buffer(rng).0
        } else {
            inputs[rng.usize(..inputs.len())].0.clone()
        };
        let (mut expected, folded) = (
            contents(&to),
            if rng.bool() { count } else { rng.u64(..count) } as usize,
        );
        for index in 0..folded {
            let sum = inputs
                .iter()
                .map(|input| input.1[index])
                .reduce(|sum, value| sum + value)
                .unwrap();
            expected[8 * index..][..8].copy_from_slice(&sum.to_le_bytes());
        }
        let mut sources: Vec<_> = inputs.iter().map(|input| input.0.source()).collect();
        let shortest = rng.usize(..sources.len());
        sources[shortest] = sources[shortest].slice(0, 8 * folded);
        Reduction::new(Sum, to.datatype(), ORDERS[0])
            .unwrap()
            .fold(&sources, &to);
        assert_eq!(contents(&to), expected);
    });
}

#[test]
fn integers_wrap() {
    let to = holding(&i32::MAX.to_le_bytes(), named("INT"));
    Reduction::new(Sum, named("INT"), ORDERS[0])
        .unwrap()
        .fold(&[to.source(), to.source()], &to);
    assert_eq!(contents(&to), (-2_i32).to_le_bytes());
}
