//! Types, and the headers of functions and vertices.

use chumsky::prelude::*;

use super::{Layer, commas, name, quiet, span, tuple, word};
use crate::syntax::ast::{Block, Direction, Expr, Function, FunctionKind, Parameter, Size, Type, TypeKind};
use crate::syntax::complaint::Wanted;
use crate::syntax::token::TokenKind::*;

pub fn ty<'a>(expr: Layer<'a, Expr>) -> Layer<'a, Type> {
    let size = quiet(Underscore).map_with(|(), matched| Size::Any(span(matched))).or(expr.map(Size::Expr));
    let sizes = commas(size, 0).delimited_by(quiet(OpenBracket), just(CloseBracket));
    recursive(|ty| {
        let arguments = commas(ty.clone(), 1).delimited_by(quiet(TypeOpen), just(TypeClose));
        let named = group((word(|kind| kind.is_name() || kind == Program), arguments.or_not(), sizes.or_not()))
            .map(|(name, arguments, sizes)| TypeKind::Named { name, arguments: arguments.unwrap_or_default(), sizes });
        let kind = named.or(tuple(ty).map(TypeKind::Tuple));
        kind.map_with(|kind, matched| Type { kind, span: span(matched) }).labelled(Wanted::Type)
    })
    .boxed()
}

pub fn function<'a>(expr: Layer<'a, Expr>, ty: Layer<'a, Type>, block: Layer<'a, Block>) -> Layer<'a, Function> {
    let generic = name().then(just(Colon).ignore_then(name()).or_not());
    let generics = commas(generic, 1).delimited_by(quiet(TypeOpen), just(TypeClose)).or_not();
    let parameters = commas(parameter(expr.clone(), ty.clone()), 0).delimited_by(just(OpenParen), just(CloseParen));
    let header = group((name(), generics.map(Option::unwrap_or_default), parameters)).boxed();

    let function = quiet(Fn).to(FunctionKind::Build).or(quiet(Device).then(quiet(Fn)).to(FunctionKind::Device));
    let result = just(Arrow).ignore_then(ty).or_not().map(|result| (result, None));
    let vertex =
        quiet(Vertex).to(FunctionKind::Vertex).or(quiet(Multi).then(quiet(Vertex)).to(FunctionKind::MultiVertex));
    let cycles = quiet(Cycles).ignore_then(expr).or_not().map(|cycles| (None, cycles));

    let signature = group((function, header.clone(), result)).or(group((vertex, header, cycles)));
    let whole = signature.then(block).map(|((kind, (name, generics, parameters), (result, cycles)), body)| Function {
        kind,
        name,
        generics,
        parameters,
        result,
        cycles,
        body,
    });
    whole.boxed()
}

fn function_type<'a>(ty: Layer<'a, Type>) -> Layer<'a, Type> {
    let parameters = commas(ty.clone(), 0).delimited_by(just(OpenParen), just(CloseParen));
    let result = just(Arrow).ignore_then(ty.map(Box::new)).or_not();
    let kind = group((quiet(Fn), parameters, result))
        .map(|((), parameters, result)| TypeKind::Function { parameters, result });
    kind.map_with(|kind, matched| Type { kind, span: span(matched) }).boxed()
}

fn parameter<'a>(expr: Layer<'a, Expr>, ty: Layer<'a, Type>) -> Layer<'a, Parameter> {
    let written = select! { Out => Direction::Out, InOut => Direction::InOut };
    // Before a colon, `out` and `inout` are the parameter's own name.
    let written = written.then_ignore(select! { next if next != Colon => () }.rewind());
    let direction = quiet(In).to(Direction::In).or(written);
    let ty = function_type(ty.clone()).or(ty).labelled(Wanted::Type);
    group((direction.or_not(), name(), just(Colon).ignore_then(ty), quiet(Assign).ignore_then(expr).or_not()))
        .map_with(|(direction, name, ty, default), matched| Parameter {
            direction,
            name,
            ty,
            default,
            span: span(matched),
        })
        .boxed()
}
