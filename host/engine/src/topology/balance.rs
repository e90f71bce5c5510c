//! Choosing the sides of a grid.

use crate::error::{Result, require};

/// No 31-bit number has more prime factors than this.
const MOST_FACTORS: usize = 31;

/// `topologies.balance`
pub fn balance(ranks: i32, mut sizes: Vec<i32>) -> Result<Vec<i32>> {
    require!(ranks > 0, DIMS, "a grid cannot have {ranks} ranks");
    let mut left = ranks;
    for &size in sizes.iter().filter(|&&size| size != 0) {
        require!(size > 0, DIMS, "dimension size {size} is negative");
        require!(
            left % size == 0,
            DIMS,
            "the given sizes do not divide {ranks} ranks"
        );
        left /= size;
    }
    let free = sizes.iter().filter(|&&size| size == 0).count();
    require!(
        free > 0 || left == 1,
        DIMS,
        "the given sizes do not multiply to {ranks} ranks"
    );
    let small = (1..=left.isqrt()).filter(|divisor| left % divisor == 0);
    let mut divisors: Vec<i32> = small
        .flat_map(|divisor| [divisor, left / divisor])
        .collect();
    divisors.sort_unstable();
    divisors.dedup();
    let mut best = Vec::new();
    search(
        left,
        free.min(MOST_FACTORS),
        &divisors,
        &mut Vec::new(),
        &mut best,
    );
    let mut chosen = best.into_iter();
    sizes
        .iter_mut()
        .filter(|size| **size == 0)
        .for_each(|size| *size = chosen.next().unwrap_or(1));
    Ok(sizes)
}

/// Extends `sides`, which descend, by `more` that multiply to `left`, and keeps in `best` the first
/// way found with the least difference between largest and smallest, and then the greatest smallest.
fn search(left: i32, more: usize, divisors: &[i32], sides: &mut Vec<i32>, best: &mut Vec<i32>) {
    let spread = |sides: &[i32]| match sides.first().zip(sides.last()) {
        Some((largest, smallest)) => (largest - smallest, -smallest),
        None => (i32::MAX, 0),
    };
    if more == 0 {
        if left == 1 && spread(sides) < spread(best) {
            best.clone_from(sides);
        }
        return;
    }
    let limit = sides.last().copied().unwrap_or(left);
    let can_be_largest = |side: i32| i64::from(side).saturating_pow(more as u32) >= left.into();
    for &side in divisors
        .iter()
        .take_while(|&&side| side <= limit)
        .filter(|&&side| left % side == 0 && can_be_largest(side))
    {
        // The smallest side is at most the geometric mean of those still to choose.
        let smallest = if more == 1 {
            side
        } else {
            f64::from(left / side).powf(1.0 / (more - 1) as f64).ceil() as i32
        };
        if spread(&[*sides.first().unwrap_or(&side), smallest]) >= spread(best) {
            break;
        }
        sides.push(side);
        search(left / side, more - 1, divisors, sides, best);
        sides.pop();
    }
}

#[cfg(test)]
mod tests {
    use super::balance;

    #[test]
    fn sides_are_as_close_as_possible() {
        for (ranks, given, expected) in [
            (6, vec![0, 0], vec![3, 2]),
            (7, vec![0, 0], vec![7, 1]),
            (6, vec![0, 3, 0], vec![2, 3, 1]),
            (72, vec![0, 0], vec![9, 8]),
            (3600, vec![0, 0, 0], vec![16, 15, 15]),
            (5040, vec![0, 0, 0], vec![21, 16, 15]),
            (1, vec![], vec![]),
            (i32::MAX, vec![0, 0], vec![i32::MAX, 1]),
            (1 << 30, vec![0; 32], [vec![2; 30], vec![1; 2]].concat()),
        ] {
            assert_eq!(balance(ranks, given).unwrap(), expected);
        }
        assert_eq!(
            balance(2_095_133_040, vec![0; 12])
                .unwrap()
                .iter()
                .product::<i32>(),
            2_095_133_040
        );
        assert!(balance(7, vec![0, 3, 0]).is_err());
    }
}
