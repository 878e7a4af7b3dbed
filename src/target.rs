//! The machine that a program is built for.

use crate::diagnostic::{Result, bail, counted, error};
use crate::limits;

#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    pub name: &'static str,
    pub tiles: u32,
    /// Bytes a tile.
    pub memory: u64,
    pub workers: u64,
    pub clock_mhz: u64,
    /// Each tile, each way.
    pub exchange_bytes_per_cycle: u64,
    pub sync_cycles: u64,
    pub host_latency_cycles: u64,
    /// For the whole chip.
    pub host_bytes_per_cycle: u64,
    /// The block of the right operand that the matrix unit holds: so many columns, of so many bytes each.
    pub matrix_columns: u64,
    pub matrix_depth_bytes: u64,
    /// Multiply-adds in a slot.
    pub matrix_f16_rate: u64,
    pub matrix_f32_rate: u64,
    /// For loading a block, and filling the pipeline.
    pub matrix_start_slots: u64,
}

impl Default for Target {
    fn default() -> Target {
        Target {
            name: "mk2",
            tiles: 1472,
            memory: 638_976,
            workers: 6,
            clock_mhz: 1330,
            exchange_bytes_per_cycle: 4,
            sync_cycles: 240,
            host_latency_cycles: 14_000,
            host_bytes_per_cycle: 6,
            matrix_columns: 16,
            matrix_depth_bytes: 32,
            matrix_f16_rate: 64,
            matrix_f32_rate: 16,
            matrix_start_slots: 45,
        }
    }
}

impl Target {
    pub const NAMES: [&str; 3] = ["mk1", "mk2", "bow"];
    pub const SETTINGS: [&str; 13] = [
        "tiles",
        "memory",
        "workers",
        "clock_mhz",
        "exchange_bytes_per_cycle",
        "sync_cycles",
        "host_latency_cycles",
        "host_bytes_per_cycle",
        "matrix_columns",
        "matrix_depth_bytes",
        "matrix_f16_rate",
        "matrix_f32_rate",
        "matrix_start_slots",
    ];

    pub fn named(name: &str) -> Option<Target> {
        match name {
            "mk1" => Some(Target {
                name: "mk1",
                tiles: 1216,
                memory: 262_144,
                clock_mhz: 1600,
                matrix_columns: 8,
                matrix_f16_rate: 32,
                matrix_f32_rate: 8,
                ..Target::default()
            }),
            "mk2" => Some(Target::default()),
            "bow" => Some(Target { name: "bow", clock_mhz: 1850, ..Target::default() }),
            _ => None,
        }
    }

    /// Sets one of [`Target::SETTINGS`].
    pub fn set(&mut self, setting: &str, value: i64) -> Result<()> {
        let (least, most) = match setting {
            "tiles" => (1, limits::TILES),
            "workers" => (1, limits::WORKERS),
            "memory" | "sync_cycles" | "host_latency_cycles" => (0, i64::MAX),
            "matrix_columns" => (1, limits::MATRIX_UNIT),
            "matrix_depth_bytes" => (4, limits::MATRIX_UNIT),
            "matrix_start_slots" => (0, limits::MATRIX_UNIT),
            _ => (1, i64::MAX),
        };
        if value < least {
            bail!(Argument, "`{setting}` must be at least {least}, and it is {value}");
        }
        if value > most {
            bail!(Limit, "a target may have at most {most} {setting}, and this one has {value}");
        }
        match setting {
            "tiles" => self.tiles = value as u32,
            "memory" => self.memory = value as u64,
            "workers" => self.workers = value as u64,
            "clock_mhz" => self.clock_mhz = value as u64,
            "exchange_bytes_per_cycle" => self.exchange_bytes_per_cycle = value as u64,
            "sync_cycles" => self.sync_cycles = value as u64,
            "host_latency_cycles" => self.host_latency_cycles = value as u64,
            "matrix_columns" => self.matrix_columns = value as u64,
            "matrix_depth_bytes" => self.matrix_depth_bytes = value as u64,
            "matrix_f16_rate" => self.matrix_f16_rate = value as u64,
            "matrix_f32_rate" => self.matrix_f32_rate = value as u64,
            "matrix_start_slots" => self.matrix_start_slots = value as u64,
            _ => self.host_bytes_per_cycle = value as u64,
        }
        Ok(())
    }

    /// A tile number that exists.
    pub fn tile(&self, number: i64) -> Result<u32> {
        u32::try_from(number).ok().filter(|&tile| tile < self.tiles).ok_or_else(|| {
            error!(OutOfBounds, "there is no tile {number}: the target has {}", counted(self.tiles, "tile"))
                .hint(format!("tiles count from 0, so the last is {}", self.tiles - 1))
        })
    }
}
