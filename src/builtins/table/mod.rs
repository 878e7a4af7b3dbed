//! The table itself, a chapter to a file.

/// Declares a chapter: an enum with a variant for each form, and the forms.
macro_rules! chapter {
    ($title:literal, $name:ident in $group:ident: $($variant:ident $text:literal $doc:literal $example:literal;)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name { $($variant,)+ }

        impl $name {
            pub(super) const CHAPTER: $crate::builtins::Chapter = $crate::builtins::Chapter {
                title: $title,
                forms: &[$($crate::builtins::Form {
                    builtin: super::Builtin::$group($name::$variant),
                    text: $text,
                    doc: $doc,
                    example: $example,
                },)+],
            };
        }
    };
}

mod algebra;
mod data;
mod device;
mod mappings;
mod maths;
mod operations;
mod values;
mod views;

pub use algebra::AlgebraFn;
pub use data::{DataFn, OutputFn};
pub use device::DeviceFn;
pub use mappings::{MappingFn, RegionFn};
pub use maths::Maths;
pub use operations::{MoveFn, ReduceFn};
pub use values::{DictFn, TypeFn, ValueFn};
pub use views::ViewFn;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Builtin {
    Value(ValueFn),
    Dict(DictFn),
    Type(TypeFn),
    Maths(Maths),
    Output(OutputFn),
    Data(DataFn),
    View(ViewFn),
    Mapping(MappingFn),
    Region(RegionFn),
    Move(MoveFn),
    Reduce(ReduceFn),
    Algebra(AlgebraFn),
    Device(DeviceFn),
}

pub const CHAPTERS: &[super::Chapter] = &[
    ValueFn::CHAPTER,
    DictFn::CHAPTER,
    TypeFn::CHAPTER,
    maths::CHAPTER,
    OutputFn::CHAPTER,
    DataFn::CHAPTER,
    ViewFn::CHAPTER,
    MappingFn::CHAPTER,
    RegionFn::CHAPTER,
    MoveFn::CHAPTER,
    ReduceFn::CHAPTER,
    AlgebraFn::CHAPTER,
    DeviceFn::CHAPTER,
];
