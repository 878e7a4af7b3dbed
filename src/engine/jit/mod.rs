//! The compiling engine: kernels to machine code, by Cranelift.
//!
//! Compiled code does what is common itself. For a fault, a print or anything else that is rare, it hands its registers
//! to the interpreter, which runs that one instruction. So both engines say the same by construction.

mod access;
mod arithmetic;
mod avx;
mod budget;
mod hoist;
mod lanes;
mod loops;
mod nest;
mod runtime;
mod spread;
mod translate;
mod vector;
mod wide;

use std::sync::{Arc, Mutex};

use cranelift_codegen::Context;
use cranelift_codegen::ir::{AbiParam, InstBuilder, Signature, types};
use cranelift_codegen::isa::{CallConv, OwnedTargetIsa, TargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{Module, default_libcall_names};
use rustc_hash::FxHashMap;

pub(super) use runtime::Code;

use super::activation::Activation;
use crate::kernel::{Direction, Kernel};

/// A kernel of more instructions than this is left to the interpreter, since compiling it would take longer.
const MOST_INSTRUCTIONS: usize = 50_000;
/// The fields after these are compiled for any stride.
const SPECIALISED_FIELDS: usize = 32;

/// What a kernel is compiled for: never its sizes, but the kind of each field's last stride, and which fields have flags.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Variant {
    /// A bit for each field.
    unit: u32,
    zero: u32,
    /// A bit for each field that may have flags; the fields after those always may.
    flagged: u32,
    watches: bool,
    itemises: bool,
    is_eager: bool,
}

impl Variant {
    #[inline]
    pub fn of(activation: &Activation) -> Variant {
        let (watches, itemises) = (activation.terms.watches(activation.kernel), !activation.by_payer.is_empty());
        let mut variant = Variant { watches, itemises, is_eager: activation.terms.is_eager, ..Variant::default() };
        for field in 0..activation.kernel.fields.min(SPECIALISED_FIELDS) {
            let (mut unit, mut zero, mut flagged) = (true, true, false);
            for binding in activation.firsts[field]..activation.firsts[field + 1] {
                if let Some(last) = activation.dims_of(field, binding).last().filter(|last| last.size > 1) {
                    (unit, zero) = (unit && last.stride == 1, zero && last.stride == 0);
                }
                flagged |= activation.bindings[binding].flags.exists();
            }
            variant.unit |= u32::from(unit) << field;
            variant.zero |= u32::from(zero && !unit) << field;
            variant.flagged |= u32::from(flagged) << field;
        }
        variant
    }

    fn has(bits: u32, field: usize) -> bool {
        field < SPECIALISED_FIELDS && bits >> field & 1 == 1
    }

    /// The stride of a field's last axis, if it is known.
    fn last_stride(self, field: usize) -> Option<i64> {
        [(self.unit, 1), (self.zero, 0)].into_iter().find(|&(bits, _)| Self::has(bits, field)).map(|(_, stride)| stride)
    }

    fn flags(self, kernel: &Kernel, array: usize) -> Flags {
        match kernel.arrays[array].direction() {
            None => Flags::Absent,
            _ if array >= SPECIALISED_FIELDS => Flags::Perhaps,
            _ if !Self::has(self.flagged, array) => Flags::Absent,
            Some(direction) if direction != Direction::Out && kernel.arrays[array].is_list() => Flags::Perhaps,
            _ => Flags::Present,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Flags {
    Absent,
    Present,
    /// The code must look, since the items of a list may differ.
    Perhaps,
}

/// Compiles kernels, and keeps their code for as long as it lives.
#[derive(Default)]
pub struct Compiler(Mutex<Inner>);

#[derive(Default)]
struct Inner {
    /// Made when first needed. It stays none where Cranelift has no back end.
    module: Option<Backend>,
    /// By the kernel's address. Holding the kernel keeps that address, and those that its code refers to, in use.
    compiled: FxHashMap<(usize, Variant), (Arc<Kernel>, Option<Code>)>,
}

struct Backend {
    module: JITModule,
    isa: OwnedTargetIsa,
    /// The address of a function that calls [`runtime::interpret`] and keeps every register. Otherwise the mere chance
    /// of such a call would keep a loop's values in memory.
    detour: usize,
}

impl Compiler {
    /// None if the interpreter must serve.
    pub(super) fn code(&self, kernel: &Arc<Kernel>, variant: Variant) -> Option<Code> {
        let Inner { module, compiled } = &mut *self.0.lock().ok()?;
        let compile = || {
            *module = module.take().or_else(new_backend);
            let is_worth_it = kernel.outline.instructions <= MOST_INSTRUCTIONS;
            (
                kernel.clone(),
                module
                    .as_mut()
                    .filter(|_| is_worth_it)
                    .and_then(|module| crate::stack::with_more_room(|| Ok(compile(module, kernel, variant))).ok()?),
            )
        };
        compiled.entry((Arc::as_ptr(kernel).addr(), variant)).or_insert_with(compile).1
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        // SAFETY: code is only called by a run that borrows the compiler, and a runner forgets it before each step.
        self.module.take().into_iter().for_each(|backend| unsafe { backend.module.free_memory() });
    }
}

fn new_backend() -> Option<Backend> {
    let mut flags = settings::builder();
    let verify = if cfg!(debug_assertions) { "true" } else { "false" };
    for (name, value) in [
        ("opt_level", "speed"),
        ("is_pic", "false"),
        ("enable_verifier", verify),
        ("unwind_info", "false"),
        // A frame of more than a page could step over the stack's guard, and Windows grows a stack page by page.
        ("enable_probestack", "true"),
        ("probestack_strategy", "inline"),
    ] {
        flags.set(name, value).ok()?;
    }
    let isa = cranelift_native::builder().ok()?.finish(settings::Flags::new(flags)).ok()?;
    // The translation takes pointers for 64-bit integers, and packs lanes in that byte order.
    let suits = isa.pointer_type() == types::I64 && cfg!(target_endian = "little");
    let mut module = suits.then(|| JITModule::new(JITBuilder::with_isa(isa.clone(), default_libcall_names())))?;

    let mut context = module.make_context();
    let inner = Signature { call_conv: context.func.signature.call_conv, ..detour_signature() };
    context.func.signature = detour_signature();
    let mut scratch = FunctionBuilderContext::new();
    let mut builder = FunctionBuilder::new(&mut context.func, &mut scratch);
    let entry = builder.create_block();
    builder.append_block_params_for_function_params(entry);
    builder.switch_to_block(entry);
    let (arguments, inner) = (builder.block_params(entry).to_vec(), builder.import_signature(inner));
    let callee = builder.ins().iconst(types::I64, (runtime::interpret as *const ()).expose_provenance() as i64);
    builder.ins().call_indirect(inner, callee, &arguments);
    builder.ins().return_(&[]);
    builder.seal_all_blocks();
    builder.finalize(module.target_config());
    Some(Backend { detour: finish(&mut module, context)?.addr(), module, isa })
}

fn has_feature(isa: &dyn TargetIsa, name: &str) -> bool {
    isa.isa_flags().iter().any(|flag| flag.name == name && flag.as_bool() == Some(true))
}

fn detour_signature() -> Signature {
    Signature { params: vec![AbiParam::new(types::I64); 2], ..Signature::new(CallConv::PreserveAll) }
}

fn compile(Backend { module, isa, detour }: &mut Backend, kernel: &Kernel, variant: Variant) -> Option<Code> {
    let mut context = module.make_context();
    context.func.signature.params.push(AbiParam::new(types::I64));
    let mut place = |code: &[u8]| {
        let id = module.declare_anonymous_function(&detour_signature()).ok()?;
        module.define_function_bytes(id, 64, code, &[]).ok()?;
        module.finalize_definitions().ok()?;
        Some(module.get_finalized_function(id).addr())
    };
    translate::translate(&mut context.func, &**isa, *detour, &mut place, kernel, variant);
    // SAFETY: the function was translated from this kernel, for this variant.
    finish(module, context).map(|address| unsafe { Code::new(address) })
}

/// Gives none where the system refuses memory for code.
fn finish(module: &mut JITModule, mut context: Context) -> Option<*const u8> {
    let id = module.declare_anonymous_function(&context.func.signature).ok()?;
    let defined = module.define_function(id, &mut context);
    debug_assert!(defined.is_ok(), "a kernel did not compile: {defined:?}");
    (defined.is_ok() && module.finalize_definitions().is_ok()).then(|| module.get_finalized_function(id))
}
