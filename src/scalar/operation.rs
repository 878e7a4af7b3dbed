//! The operators and maths functions, and the types that each takes.

use super::{Dtype, Scalar};

/// The types that an operation takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operands {
    Any,
    Number,
    Float,
    Integer,
    IntegerOrBool,
    Bool,
}

impl Operands {
    pub fn admits(self, dtype: Dtype) -> bool {
        match self {
            Operands::Any => true,
            Operands::Number => dtype != Dtype::Bool,
            Operands::Float => dtype.is_float(),
            Operands::Integer => dtype.is_integer(),
            Operands::IntegerOrBool => !dtype.is_float(),
            Operands::Bool => dtype == Dtype::Bool,
        }
    }

    /// Whether it admits every type that `other` does.
    pub fn includes(self, other: Operands) -> bool {
        Dtype::ALL.into_iter().all(|dtype| self.admits(dtype) || !other.admits(dtype))
    }

    pub fn describe(self) -> &'static str {
        match self {
            Operands::Any => "elements",
            Operands::Number => "numbers",
            Operands::Float => "floats",
            Operands::Integer => "integers",
            Operands::IntegerOrBool => "integers or truth values",
            Operands::Bool => "truth values",
        }
    }
}

macro_rules! operations {
    ($(#[$doc:meta])* $name:ident { $($variant:ident $spelling:literal $operands:ident,)+ }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name { $($variant,)+ }

        impl $name {
            pub const ALL: &[$name] = &[$($name::$variant,)+];

            pub fn name(self) -> &'static str {
                match self { $($name::$variant => $spelling,)+ }
            }

            pub fn operands(self) -> Operands {
                match self { $($name::$variant => Operands::$operands,)+ }
            }
        }
    };
}

operations! {
    /// An operation on one value.
    Unary {
        Neg "-" Number,
        Not "!" IntegerOrBool,
        Abs "abs" Number,
        Popcount "popcount" Integer,
        Sqrt "sqrt" Float,
        Rsqrt "rsqrt" Float,
        Exp "exp" Float,
        Expm1 "expm1" Float,
        Log "log" Float,
        Log1p "log1p" Float,
        Log2 "log2" Float,
        Sin "sin" Float,
        Cos "cos" Float,
        Tan "tan" Float,
        Tanh "tanh" Float,
        Erf "erf" Float,
        Gelu "gelu" Float,
        Sigmoid "sigmoid" Float,
        Floor "floor" Float,
        Ceil "ceil" Float,
        Trunc "trunc" Float,
        Round "round" Float,
        IsNan "is_nan" Float,
        IsFinite "is_finite" Float,
    }
}

operations! {
    /// An operation on two values. `And` and `Or` stop early, which is their user's business.
    Binary {
        Add "+" Number,
        Sub "-" Number,
        Mul "*" Number,
        Div "/" Number,
        Rem "%" Number,
        Shl "<<" Integer,
        Shr ">>" Integer,
        BitAnd "&" IntegerOrBool,
        BitXor "^" IntegerOrBool,
        BitOr "|" IntegerOrBool,
        Eq "==" Any,
        Ne "!=" Any,
        Lt "<" Number,
        Le "<=" Number,
        Gt ">" Number,
        Ge ">=" Number,
        And "&&" Bool,
        Or "||" Bool,
        Min "min" Number,
        Max "max" Number,
        Mod "mod" Integer,
        CeilDiv "ceil_div" Integer,
        Pow "pow" Float,
        Atan2 "atan2" Float,
        LogAdd "log_add" Float,
    }
}

operations! {
    /// The values of type `op`.
    Reduction {
        Add "Add" Number,
        SquareAdd "SquareAdd" Number,
        Mul "Mul" Number,
        Min "Min" Number,
        Max "Max" Number,
        LogAdd "LogAdd" Float,
        And "And" Bool,
        Or "Or" Bool,
    }
}

impl Unary {
    pub fn gives_bool(self) -> bool {
        matches!(self, Unary::IsNan | Unary::IsFinite)
    }
}

impl Binary {
    pub fn is_comparison(self) -> bool {
        matches!(self, Binary::Eq | Binary::Ne | Binary::Lt | Binary::Le | Binary::Gt | Binary::Ge)
    }

    pub fn is_shift(self) -> bool {
        matches!(self, Binary::Shl | Binary::Shr)
    }

    /// On integers, these fault when the right side is zero.
    pub fn divides(self) -> bool {
        matches!(self, Binary::Div | Binary::Rem | Binary::Mod | Binary::CeilDiv)
    }
}

impl Reduction {
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|op| op.name() == name)
    }

    /// What joins two partial results.
    pub fn combiner(self) -> Binary {
        match self {
            Reduction::Add | Reduction::SquareAdd => Binary::Add,
            Reduction::Mul => Binary::Mul,
            Reduction::Min => Binary::Min,
            Reduction::Max => Binary::Max,
            Reduction::LogAdd => Binary::LogAdd,
            Reduction::And => Binary::BitAnd,
            Reduction::Or => Binary::BitOr,
        }
    }

    /// The result over no elements.
    pub fn identity(self, dtype: Dtype) -> Scalar {
        let value = match self {
            Reduction::Add | Reduction::SquareAdd | Reduction::Or => 0.0,
            Reduction::Mul | Reduction::And => 1.0,
            Reduction::Min => f64::INFINITY,
            Reduction::Max | Reduction::LogAdd => f64::NEG_INFINITY,
        };
        Scalar::from_float(dtype, value)
    }
}
