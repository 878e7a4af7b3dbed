//! The boundary between Rust and compiled code: the frame that the code is handed, and the functions that it calls.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use crate::engine::activation::{Activation, Binding, Outcome};
use crate::kernel::Instruction;
use crate::scalar::{self, Binary, Dtype, Unary};
use crate::tensor::{Dim, regions};

#[repr(C)]
pub(super) struct Frame<'f, 'a> {
    pub registers: *mut u64,
    pub by_payer: *mut u64,
    pub firsts: *const usize,
    pub bindings: *const Binding<'a>,
    pub dims: *const Dim,
    pub worker: u64,
    pub tile: u64,
    pub allowance: u64,
    /// The code stores its count here before it calls out or returns.
    pub slots: u64,
    /// Set by a call that faults, or finds that the kernel must stop.
    pub stopped: bool,
    activation: &'f mut Activation<'a>,
    /// A panic cannot unwind through compiled code, so it waits here until that has returned.
    outcome: std::thread::Result<Outcome>,
}

/// A compiled kernel.
#[derive(Clone, Copy, Debug)]
pub struct Code(unsafe extern "C" fn(*mut Frame));

impl Code {
    /// # Safety
    /// The address must be that of a function that `translate` made.
    pub(super) unsafe fn new(address: *const u8) -> Code {
        // SAFETY: such a function takes a frame, by the platform's C convention.
        Code(unsafe { std::mem::transmute::<*const u8, unsafe extern "C" fn(*mut Frame)>(address) })
    }

    /// # Safety
    /// The code must have been compiled for the activation's kernel and variant, by a compiler that is still alive.
    #[inline]
    pub(in crate::engine) unsafe fn run(self, activation: &mut Activation) -> Outcome {
        let mut frame = Frame {
            registers: activation.registers.as_mut_ptr(),
            by_payer: activation.by_payer.as_mut_ptr(),
            firsts: activation.firsts.as_ptr(),
            bindings: activation.bindings.as_ptr(),
            dims: activation.dims.as_ptr(),
            worker: activation.worker,
            tile: activation.tile(),
            allowance: activation.terms.allowance,
            slots: 0,
            stopped: false,
            activation,
            outcome: Ok(Ok(())),
        };
        // SAFETY: the code checks each index against its axis, and binding checked each box against its buffer.
        unsafe { (self.0)(&raw mut frame) };
        frame.activation.slots = frame.slots;
        frame.outcome.unwrap_or_else(|panic| resume_unwind(panic))
    }
}

/// Interprets one instruction, whose registers the code has stored. Without one, sees whether the kernel must stop.
pub(super) extern "C" fn interpret(frame: &mut Frame, instruction: Option<&Instruction>) {
    frame.activation.slots = frame.slots;
    frame.outcome = catch_unwind(AssertUnwindSafe(|| match instruction {
        Some(instruction) => frame.activation.interpret(std::slice::from_ref(instruction)).map(drop),
        None => frame.activation.poll(),
    }));
    frame.stopped = !matches!(frame.outcome, Ok(Ok(())));
}

pub(super) extern "C" fn unary(op: usize, x: f32) -> f32 {
    f32::from_bits(scalar::unary(Unary::ALL[op], Dtype::F32, x.to_bits().into()) as u32)
}

pub(super) extern "C" fn binary(op: usize, x: f32, y: f32) -> f32 {
    f32::from_bits(
        scalar::binary(Binary::ALL[op], Dtype::F32, x.to_bits().into(), y.to_bits().into()).unwrap_or(0) as u32
    )
}

pub(super) extern "C" fn part_start(count: i64, parts: i64, index: i64, grain: i64) -> i64 {
    regions::part_start(count, parts, index, grain)
}

/// Copies `bytes`, and then sets `count` flags.
///
/// # Safety
/// All three runs must lie inside their buffers.
pub(super) unsafe extern "C" fn move_bytes(to: *mut u8, from: *const u8, bytes: usize, flags: *mut u8, count: usize) {
    // SAFETY: the caller's promise. An empty run may have any address, and is not touched.
    unsafe {
        if bytes > 0 {
            std::ptr::copy(from, to, bytes);
        }
        if count > 0 {
            flags.write_bytes(1, count);
        }
    }
}
