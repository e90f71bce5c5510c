//! Macros that define a WIT type for both kinds of guest. The build script writes their calls.

/// Implements `Canonical` for a struct or a tuple, which `$pattern` both builds and takes apart.
macro_rules! canonical_fields {
    ([$($generic:ident),*] $type:ty = [$($pattern:tt)*] $($field:ident: $kind:ty),*) => {
        #[allow(non_snake_case, unused, reason = "a tuple's fields are named by their types, and may be none")]
        impl<$($generic: Canonical),*> Canonical for $type {
            const SHAPE: Shape = Shape::record(&[$(<$kind>::SHAPE),*]);

            #[inline(always)]
            fn lift(input: impl Input, lifter: &mut Lifter<'_>) -> wasmtime::Result<Self> {
                let mut position = 0;
                $(let $field = <$kind>::lift(input.field(&mut position, <$kind>::SHAPE), lifter)?;)*
                Ok($($pattern)*)
            }

            #[inline(always)]
            fn lower(self, bytes: &mut [u8], lowerer: &mut Lowerer<'_, '_>) -> wasmtime::Result<()> {
                let ($($pattern)*, mut position) = (self, 0);
                $($field.lower(&mut bytes[field_offset(&mut position, <$kind>::SHAPE)..], lowerer)?;)*
                Ok(())
            }
        }
    };
}

/// Implements `Canonical` for an enum, whose cases are given in the WIT's order.
macro_rules! canonical_cases {
    ([$($generic:ident),*] $type:ty = $($case:ident $(($value:ident: $kind:ty))?),*) => {
        #[allow(unused_variables, reason = "no case may have a payload")]
        impl<$($generic: Canonical),*> Canonical for $type {
            const SHAPE: Shape = Shape::variant(&[$(Shape::record(&[$(<$kind>::SHAPE)?])),*]);

            #[inline(always)]
            fn lift(input: impl Input, lifter: &mut Lifter<'_>) -> wasmtime::Result<Self> {
                enum Case { $($case),* }
                let (case, payload) = (input.scalar(1) as u32, input.payload(Self::SHAPE));
                $(if case == Case::$case as u32 {
                    return Ok(Self::$case $((<$kind>::lift(payload, lifter)?))?);
                })*
                Err(no_such_case(case))
            }

            #[inline(always)]
            fn lower(self, bytes: &mut [u8], lowerer: &mut Lowerer<'_, '_>) -> wasmtime::Result<()> {
                enum Case { $($case),* }
                bytes[0] = match self {
                    $(Self::$case $(($value))? => {
                        $($value.lower(&mut bytes[Self::SHAPE.align..], lowerer)?;)?
                        Case::$case as u8
                    })*
                };
                Ok(())
            }
        }
    };
}

#[cold]
pub(crate) fn no_such_case(case: u32) -> wasmtime::Error {
    wasmtime::format_err!("an argument names case {case}, which its type does not have")
}

macro_rules! record {
    (#[$derive:meta] $name:ident { $($label:literal $field:ident: $kind:ty,)* }) => {
        #[$derive]
        #[derive(ComponentType, Lift, Lower)]
        #[component(record)]
        pub(crate) struct $name {
            $(#[component(name = $label)] pub(crate) $field: $kind,)*
        }

        canonical_fields!([] $name = [Self { $($field),* }] $($field: $kind),*);
    };
}

macro_rules! variant {
    (#[$derive:meta] $name:ident { $($label:literal $case:ident $(($value:ident: $kind:ty))?,)* }) => {
        #[$derive]
        #[derive(ComponentType, Lift, Lower)]
        #[component(variant)]
        pub(crate) enum $name {
            $(#[component(name = $label)] $case $(($kind))?,)*
        }

        canonical_cases!([] $name = $($case $(($value: $kind))?),*);
    };
}

macro_rules! enumeration {
    (#[$derive:meta] $name:ident { $($label:literal $case:ident,)* }) => {
        #[$derive]
        #[derive(ComponentType, Lift, Lower, PartialEq, Eq)]
        #[component(enum)]
        #[repr(u8)]
        pub(crate) enum $name {
            $(#[component(name = $label)] $case,)*
        }

        canonical_cases!([] $name = $($case),*);
    };
}

macro_rules! flags {
    ($name:ident { $($label:literal $flag:ident,)* }) => {
        wasmtime::component::flags! { $name { $(#[component(name = $label)] const $flag;)* } }

        impl Canonical for $name {
            const SHAPE: Shape = Shape::scalar([$($label),*].len().div_ceil(8).next_power_of_two());

            #[inline(always)]
            fn lift(input: impl Input, _: &mut Lifter<'_>) -> wasmtime::Result<Self> {
                let bits = input.scalar(Self::SHAPE.size);
                let flags = [$(Self::$flag),*].into_iter().enumerate();
                let set = flags.filter(|(bit, _)| bits >> bit & 1 != 0);
                Ok(set.fold(Self::empty(), |all, (_, flag)| all | flag))
            }

            fn lower(self, bytes: &mut [u8], _: &mut Lowerer<'_, '_>) -> wasmtime::Result<()> {
                let ([bits], size) = (self.as_array(), Self::SHAPE.size);
                bytes[..size].copy_from_slice(&bits.to_le_bytes()[..size]);
                Ok(())
            }
        }
    };
}

/// Calls `$each` with the names for a tuple of each length that a core function can have.
macro_rules! for_tuples {
    ($each:ident) => {
        for_tuples!($each A B C D E F G H I J K L M N O P Q);
        $each!();
    };
    ($each:ident $last:ident) => {
        $each!($last);
    };
    ($each:ident $first:ident $($rest:ident)+) => {
        $each!($first $($rest)+);
        for_tuples!($each $($rest)+);
    };
}

pub(crate) use {
    canonical_cases, canonical_fields, enumeration, flags, for_tuples, record, variant,
};
