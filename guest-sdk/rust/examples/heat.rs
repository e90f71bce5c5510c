//! Heat spreads over a torus that is cut into tiles. One persistent neighbourhood collective
//! exchanges the edges in every step.

use wasmpi_sdk::{Dimension, balance, op::Sum};

const TILE: usize = 32;
const STEPS: usize = 100;

fn main() -> wasmpi_sdk::Result<()> {
    let world = wasmpi_sdk::world()?;
    let dimensions = balance(world.size(), [0, 0])?.map(Dimension::periodic);
    let torus = world.cartesian(&dimensions)?.expect("it has every rank");

    // Both buffers hold four edges, in the order of the neighbours: up, down, left, right.
    let buffer = || vec![0.0; 4 * TILE];
    let mut exchange = torus.persistent().neighbor_all_to_all(buffer(), buffer())?;

    let mut tile = [[0.0_f64; TILE]; TILE];
    tile[0][0] = if torus.rank() == 0 { 1.0 } else { 0.0 };
    for _ in 0..STEPS {
        let (edges, _) = exchange.buffers()?;
        let columns = [0, TILE - 1].map(|column| tile.map(|row| row[column]));
        edges.copy_from_slice([tile[0], tile[TILE - 1], columns[0], columns[1]].as_flattened());
        exchange.run()?;
        let (_, halo) = exchange.buffers()?;
        tile = relax(&tile, halo.as_chunks().0);
    }

    let mine: f64 = tile.as_flattened().iter().sum();
    let total = torus.all_reduce_value(mine, Sum)?;
    assert!((total - 1.0).abs() < 1e-12, "the heat is now {total}");
    if torus.rank() == 0 {
        println!("the heat is conserved: correct");
    }
    Ok(())
}

/// Replaces each cell by the mean of itself and its four neighbours.
fn relax(tile: &[[f64; TILE]; TILE], halo: &[[f64; TILE]]) -> [[f64; TILE]; TILE] {
    let cell = |row: usize, column: usize| tile.get(row)?.get(column).copied();
    std::array::from_fn(|row| {
        std::array::from_fn(|column| {
            let up = cell(row.wrapping_sub(1), column).unwrap_or(halo[0][column]);
            let down = cell(row + 1, column).unwrap_or(halo[1][column]);
            let left = cell(row, column.wrapping_sub(1)).unwrap_or(halo[2][row]);
            let right = cell(row, column + 1).unwrap_or(halo[3][row]);
            (tile[row][column] + up + down + left + right) / 5.0
        })
    })
}
