//! Draws a seed's map.
//!
//! The paper describes its terrains in a sentence each. The numbers here were fitted so that its
//! CDN and greedy teams earn about what it reports.

use sepset_api::Stream;

use crate::model::{Cell, Map, Rewards, Rules, Site, Terrain};

const TILE: i32 = Rules::TILE;

/// The high cells of one tile, and the starts of its two groups.
type Tile = (Vec<Cell>, [Cell; 2]);

/// The map of one run.
pub fn map(rules: &Rules, seed: u64) -> Map {
    let draw: fn(&mut Stream) -> Tile = match &rules.terrain {
        Terrain::Map(map) => return Map::clone(map),
        Terrain::Barren => barren,
        Terrain::Dense => dense,
        Terrain::Path => path,
    };
    let mut map = Map { field: rules.field(), sites: vec![], starts: vec![] };
    let tiles = rectangle(map.field.width / TILE, map.field.height / TILE);
    for (tile, number) in tiles.zip(0..) {
        let mut stream = Stream::new(seed).named("terrain").at(number);
        let (high, starts) = draw(&mut stream);
        let place = |cell: Cell| cell.offset(tile.x * TILE, tile.y * TILE);
        let price = |cell| site(place(cell), rules.rewards, map.field.base, &mut stream);
        map.sites.extend(high.into_iter().map(price));
        for start in starts {
            map.starts.extend(std::iter::repeat_n(place(start), rules.group_size));
        }
    }
    map.starts.truncate(rules.agents());
    map
}

fn site(at: Cell, rewards: Rewards, base: f64, stream: &mut Stream) -> Site {
    match rewards {
        Rewards::Cooperative if stream.chance(0.03) => Site { at, u: 0.3, b: 0.4 },
        Rewards::Cooperative => Site { at, u: base, b: 0.3 + 0.2 * stream.unit() },
        Rewards::Mixed => {
            let u = 0.2 + 0.2 * stream.unit();
            Site { at, u, b: u + 0.2 * stream.unit() }
        }
    }
}

fn barren(stream: &mut Stream) -> Tile {
    let mut corner = |index: i32| 10 + 27 * index + stream.below(3) as i32;
    let corners: Vec<_> = rectangle(3, 3).map(|b| Cell::new(corner(b.x), corner(b.y))).collect();
    let boxes = corners.iter().flat_map(|c| rectangle(5, 5).map(|d| c.offset(d.x, d.y)));
    let (west, east) = (corners[3].offset(2, 2), corners[5].offset(2, 2));
    (boxes.filter(|_| stream.chance(0.6)).collect(), [west.offset(0, 5), east.offset(0, -5)])
}

fn dense(stream: &mut Stream) -> Tile {
    let mut high = vec![];
    for block in rectangle(TILE / 5, TILE / 5) {
        let certain = stream.below(25);
        for (index, cell) in rectangle(5, 5).enumerate() {
            if index == certain || stream.chance(0.18) {
                high.push(cell.offset(5 * block.x, 5 * block.y));
            }
        }
    }
    (high, [Cell::new(30, 40), Cell::new(50, 40)])
}

fn path(stream: &mut Stream) -> Tile {
    const STRIDES: [(i32, i32); 5] = [(2, 0), (1, 1), (1, -1), (0, 2), (0, -2)];
    let (mut high, mut at) = (vec![], Cell::new(0, 40));
    while at.x < TILE {
        high.push(at);
        let open = |next: &Cell| (10..70).contains(&next.y) && !high.contains(next);
        let strides = std::iter::repeat_with(|| STRIDES[stream.below(STRIDES.len())]);
        at = strides.map(|(dx, dy)| at.offset(dx, dy)).find(open).expect("the draws never end");
    }
    let starts = [20, 60].map(|x| high[high.partition_point(|cell| cell.x < x)].offset(0, 1));
    (high, starts)
}

/// The cells of a rectangle at the origin, row by row.
fn rectangle(width: i32, height: i32) -> impl Iterator<Item = Cell> {
    (0..height).flat_map(move |y| (0..width).map(move |x| Cell::new(x, y)))
}
