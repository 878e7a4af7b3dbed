//! The functions that work alike on build numbers, device scalars and tensors. Their signatures show `T` for any of
//! these; the checker types them as it does operators.

use crate::builtins::{Builtin, Chapter, Form};
use crate::diagnostic::Result;
use crate::scalar::{Binary, Number, Unary};

/// An operator or a maths function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Maths {
    Unary(Unary),
    Binary(Binary),
    Clamp,
    Select,
}

impl Maths {
    pub fn name(self) -> &'static str {
        match self {
            Maths::Unary(op) => op.name(),
            Maths::Binary(op) => op.name(),
            Maths::Clamp => "clamp",
            Maths::Select => "select",
        }
    }

    pub fn gives_bool(self) -> bool {
        matches!(self, Maths::Unary(op) if op.gives_bool()) || matches!(self, Maths::Binary(op) if op.is_comparison())
    }

    /// On build numbers.
    pub fn apply(self, operands: &[Number]) -> Result<Number> {
        match self {
            Maths::Unary(op) => operands[0].unary(op),
            Maths::Binary(op) => operands[0].binary(op, operands[1]),
            Maths::Clamp => operands[0].binary(Binary::Max, operands[1])?.binary(Binary::Min, operands[2]),
            Maths::Select => Ok(operands[if operands[0] == Number::Bool(true) { 1 } else { 2 }]),
        }
    }
}

macro_rules! forms {
    ($($kind:ident $($op:ident)? $text:literal $doc:literal $example:literal;)+) => {
        &[$(Form { builtin: Builtin::Maths(Maths::$kind$(($kind::$op))?), text: $text, doc: $doc, example: $example },)+]
    };
}

pub(super) const CHAPTER: Chapter = Chapter {
    title: "Maths",
    forms: forms! {
        Unary Abs "abs(x: M) -> M" "The magnitude." "print(abs(-3))  // 3";
        Binary Min "min(a: M, b: M) -> M" "The lesser: NaN if either is, and -0 before 0." "print(min(2, 1.5))  // 1.5";
        Binary Max "max(a: M, b: M) -> M" "The greater: NaN if either is, and 0 before -0."
            "print(max(1, iota(i32, 3)))  // [1, 1, 2]";
        Clamp "clamp(x: M, lo: M, hi: M) -> M" "`min(max(x, lo), hi)`." "print(clamp(9, 0, 5))  // 5";
        Select "select(c: bool, a: T, b: T) -> T"
            "`a` where `c` holds, and `b` elsewhere. On tensors, what it passes over raises no fault."
            "let n = iota(i32, 3)\nprint(select(n != 0, 6 / n, 0))  // [0, 6, 3]";
        Binary Mod "mod(a: I, b: I) -> I" "The remainder with the sign of `b`; that of `%` has the sign of `a`."
            "print(mod(-7, 2), -7 % 2)  // 1 -1";
        Binary CeilDiv "ceil_div(a: I, b: I) -> I" "The exact quotient, rounded up." "print(ceil_div(7, 2))  // 4";
        Unary Popcount "popcount(x: I) -> I" "The number of bits that are set." "print(popcount(0b1011))  // 3";
        Unary Sqrt "sqrt(x: F) -> F" "The square root, exactly rounded." "print(sqrt(16))  // 4.0";
        Unary Rsqrt "rsqrt(x: F) -> F" "One over the square root." "print(rsqrt(16))  // 0.25";
        Unary Exp "exp(x: F) -> F" "e to the power `x`." "print(exp(0))  // 1.0";
        Unary Expm1 "expm1(x: F) -> F" "`exp(x) - 1`, accurate near zero." "print(expm1(1e-20))  // 1e-20";
        Unary Log "log(x: F) -> F" "The natural logarithm." "print(log(1))  // 0.0";
        Unary Log1p "log1p(x: F) -> F" "`log(1 + x)`, accurate near zero." "print(log1p(1e-20))  // 1e-20";
        Unary Log2 "log2(x: F) -> F" "The logarithm to base 2." "print(log2(8))  // 3.0";
        Binary Pow "pow(a: F, b: F) -> F" "`a` to the power `b`." "print(pow(2, 10))  // 1024.0";
        Unary Sin "sin(x: F) -> F" "The sine of an angle in radians." "print(sin(PI / 2))  // 1.0";
        Unary Cos "cos(x: F) -> F" "The cosine of an angle in radians." "print(cos(PI))  // -1.0";
        Unary Tan "tan(x: F) -> F" "The tangent of an angle in radians." "print(tan(0))  // 0.0";
        Binary Atan2 "atan2(a: F, b: F) -> F" "The angle of the point (`b`, `a`), from -π to π."
            "print(atan2(1, 0) / PI)  // 0.5";
        Unary Tanh "tanh(x: F) -> F" "The hyperbolic tangent." "print(tanh(INF))  // 1.0";
        Unary Erf "erf(x: F) -> F" "The error function." "print(erf(-INF))  // -1.0";
        Unary Gelu "gelu(x: F) -> F" "`x * (1 + erf(x / sqrt(2))) / 2`, rounded once." "print(gelu(f32(1)))  // 0.8413448";
        Unary Sigmoid "sigmoid(x: F) -> F" "`1 / (1 + exp(-x))`." "print(sigmoid(0))  // 0.5";
        Unary Floor "floor(x: F) -> F" "Rounds down." "print(floor(-1.5))  // -2.0";
        Unary Ceil "ceil(x: F) -> F" "Rounds up." "print(ceil(-1.5))  // -1.0";
        Unary Trunc "trunc(x: F) -> F" "Rounds towards zero." "print(trunc(-1.5))  // -1.0";
        Unary Round "round(x: F) -> F" "Rounds to nearest, and a tie to even." "print(round(2.5), round(3.5))  // 2.0 4.0";
        Unary IsNan "is_nan(x: F) -> bool" "Whether it is NaN." "print(is_nan(0.0 / 0.0))  // true";
        Unary IsFinite "is_finite(x: F) -> bool" "Whether it is neither NaN nor infinite." "print(is_finite(INF))  // false";
    },
};
