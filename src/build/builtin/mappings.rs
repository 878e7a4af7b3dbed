//! Layouts, questions about mappings, and regions.

use std::rc::Rc;
use std::sync::Arc;

use super::Arguments;
use crate::build::{Builder, Value, check_length};
use crate::builtins::{MappingFn, RegionFn};
use crate::diagnostic::{Result, bail, counted, error};
use crate::tensor::{Layout, Mapping, Mappings, Range, Tile, Tiles, View, regions};

pub(super) fn block_count(grid: &[i64]) -> Result<i64> {
    if grid.iter().any(|&pieces| pieces < 1) {
        bail!(Argument, "a grid cuts each axis into one piece at least, and this one is {grid:?}");
    }
    Ok(grid.iter().copied().fold(1, i64::saturating_mul))
}

impl Builder<'_> {
    pub(super) fn mapping_function(&mut self, function: MappingFn, arguments: &Arguments) -> Result<Value> {
        let target = self.ask_target(arguments).clone();
        let listed =
            |tiles: &Value| tiles.list().iter().map(|tile| target.tile(tile.int())).collect::<Result<Vec<Tile>>>();
        let tiles = |position: usize| match arguments.get(position).map(listed).transpose()? {
            None => Ok(Tiles::First(target.tiles)),
            Some(tiles) if tiles.is_empty() => bail!(Argument, "`{}` needs one tile at least", arguments.name),
            Some(tiles) => Ok(Tiles::Listed(tiles.into())),
        };
        let optional = |position, least, name| {
            arguments.get(position).map(|_| arguments.at_least(position, least, name)).transpose()
        };
        Ok(match function {
            MappingFn::Linear => Layout::Linear {
                grain: optional(0, 1, "grain")?,
                min_elements: optional(1, 0, "min_elements")?,
                tiles: tiles(2)?,
            }
            .into(),
            MappingFn::Blocks => {
                let (grid, first) = (arguments[0].ints(), target.tile(arguments[1].int())?);
                let count = block_count(&grid)?;
                if count > i64::from(target.tiles - first) {
                    return Err(error!(
                        OutOfBounds,
                        "the grid {grid:?} needs {count} tiles from tile {first}, and the target has {}",
                        counted(target.tiles, "tile")
                    )
                    .hint("each block goes to a tile of its own; use a coarser grid"));
                }
                Layout::Blocks { grid, first }.into()
            }
            MappingFn::Cyclic => Layout::Cyclic { grain: arguments.at_least(0, 1, "grain")?, tiles: tiles(1)? }.into(),
            MappingFn::Sliceable => Layout::Sliceable { tiles: target.tiles }.into(),
            MappingFn::Like => self.build.graph.like(arguments[0].view())?.into(),
            MappingFn::PerElement => Layout::Given(Arc::new(Mapping::from_runs(
                listed(&arguments[0])?.into_iter().map(|tile| (1, Some(tile))),
            )))
            .into(),
            MappingFn::TileMapping => self.tile_mapping(arguments[0].view())?,
            MappingFn::Regions => self.regions_on(arguments[0].view(), arguments)?.into(),
            MappingFn::Tiles => self.mapping_of(arguments[0].view()).shares().map(|(tile, _)| tile).collect(),
            MappingFn::TileOf => {
                let view = arguments[0].view();
                if view.size() == 0 {
                    bail!(Argument, "a tensor of shape {:?} has no first element", view.shape());
                }
                self.build.graph.tile_at(view, 0).ok_or_else(|| self.build.graph.on_no_tile(view, 0))?.into()
            }
        })
    }

    /// What may stand after `on`: a layout, a tile, or the regions of each tile.
    pub(in crate::build) fn layout(&self, value: &Value) -> Result<Rc<Layout>> {
        let target = &self.build.graph.target;
        Ok(match value {
            Value::Layout(layout) => layout.clone(),
            Value::List(by_tile) => {
                let regions: Vec<_> = by_tile.iter().map(Value::ranges).collect();
                let last = regions.iter().rposition(|own| own.iter().any(|region| !region.is_empty()));
                last.map(|last| target.tile(last as i64)).transpose()?;
                Layout::Regions(regions).into()
            }
            number => Layout::Tile(target.tile(number.int())?).into(),
        })
    }

    pub(super) fn tile_mapping(&mut self, view: &View) -> Result<Value> {
        let (mapping, tiles) = (self.mapping_of(view), self.build.graph.target.tiles);
        self.make_room_of(mapping.run_count(), 2 * size_of::<Value>())?;
        let mut by_tile = vec![Vec::new(); tiles as usize];
        mapping.for_each_run(&mut |run, tile| {
            tile.into_iter().for_each(|tile| regions::push_merged(&mut by_tile[tile as usize], run.clone()))
        });
        self.spend(tiles.into())?;
        Ok(by_tile.into())
    }

    /// The positions on the tile that the second argument names.
    pub(super) fn regions_on(&mut self, view: &View, arguments: &Arguments) -> Result<Vec<Range>> {
        let (tile, mapping) = (Some(self.ask_target(arguments).tile(arguments[1].int())?), self.mapping_of(view));
        if mapping.count_on(tile) > crate::limits::ITEMS {
            check_length(mapping.run_count())?;
        }
        let regions = mapping.regions(tile);
        self.spend(regions.len() as u64)?;
        Ok(regions)
    }

    pub(super) fn region_function(&mut self, function: RegionFn, arguments: &Arguments) -> Result<Value> {
        let one_list = |item: &Value| if let Value::List(_) = item { item.ranges() } else { vec![item.range()] };
        let given: Vec<Range> =
            arguments[0].list().iter().flat_map(one_list).filter(|region| !region.is_empty()).collect();
        if let Some(region) = given.iter().find(|region| region.start < 0) {
            bail!(Argument, "a region holds positions, which are never negative, and this one is {region:?}");
        }
        self.make_room(given.len() as i64)?;
        let width = || arguments.at_least(1, 1, "width");
        Ok(match function {
            RegionFn::Wrap => regions::wrap(&given, width()?).into(),
            RegionFn::WrapSplit => regions::wrap_split(&given, width()?).into(),
            RegionFn::WrapSpans => regions::wrap_spans(&given, width()?).into(),
            RegionFn::WrapRows => {
                let width = width()?;
                let rows = given.iter().map(|region| regions::length(&regions::rows(region, width)));
                self.make_room_of(rows.fold(0, i64::saturating_add), Value::PAIR_BYTES)?;
                regions::wrap_rows(&given, width).map(|(row, columns)| Value::pair(row, columns)).collect()
            }
            RegionFn::SplitRegions => self
                .split(&given, arguments, arguments.at_least(2, 1, "parts")?, arguments.at_least(3, 0, "min_size")?)?
                .into(),
            RegionFn::SplitForWorkers => {
                let parts = match arguments.get(2) {
                    Some(_) => arguments.at_least(2, 1, "parts")?,
                    None => self.ask_target(arguments).workers as i64,
                };
                self.split(&given, arguments, parts, 1)?.into_iter().flatten().collect()
            }
        })
    }

    fn split(&mut self, given: &[Range], arguments: &Arguments, parts: i64, min_size: i64) -> Result<Vec<Vec<Range>>> {
        let grain = arguments.at_least(1, 1, "grain")?;
        let Some(count) = given.iter().map(regions::length).try_fold(0, i64::checked_add) else {
            bail!(Arithmetic, "the regions hold more elements than an `int` can count");
        };
        self.make_room_of(regions::split_count(count, grain, parts, min_size), Value::list_bytes(1))?;
        Ok(regions::split(given, grain, parts, min_size))
    }
}
