//! Choosing the sides of a grid.

use crate::error::{Result, require};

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
    let mut chosen = closest_factors(left, free).into_iter().rev();
    sizes
        .iter_mut()
        .filter(|size| **size == 0)
        .for_each(|size| *size = chosen.next().unwrap_or(1));
    Ok(sizes)
}

/// At most `count` ascending factors of `number`, with the least difference between the largest and
/// the smallest. Ties go to the greatest smallest factor, then to the greatest next one, and so on.
fn closest_factors(number: i32, count: usize) -> Vec<i32> {
    let small = (1..=number.isqrt()).filter(|divisor| number % divisor == 0);
    let mut divisors: Vec<i32> = small
        .flat_map(|divisor| [divisor, number / divisor])
        .collect();
    divisors.sort_unstable();
    divisors.dedup();
    let (mut primes, mut left) = (Vec::new(), number);
    for &divisor in &divisors[1..] {
        while left % divisor == 0 {
            primes.push(divisor);
            left /= divisor;
        }
    }
    if primes.len() <= count {
        return primes;
    }
    let mut search = Search {
        divisors: &divisors[1..],
        largest_prime: primes[primes.len() - 1],
        sides: Vec::new(),
        best: Vec::new(),
        best_spread: i32::MAX,
    };
    search.extend(number, count as u32);
    search.best
}

struct Search<'a> {
    /// Ascending, without 1.
    divisors: &'a [i32],
    largest_prime: i32,
    /// Those chosen so far, ascending.
    sides: Vec<i32>,
    best: Vec<i32>,
    best_spread: i32,
}

impl Search<'_> {
    /// Tries the ways to add `more` sides that multiply to `left`, in the order that settles ties.
    fn extend(&mut self, left: i32, more: u32) {
        let smallest = self.sides.first().copied().unwrap_or(left);
        // The largest side is at least the geometric mean of those still to choose.
        let mean = f64::from(left).powf(1.0 / f64::from(more)).round() as i32;
        if mean.max(self.largest_prime) - smallest >= self.best_spread {
            return;
        }
        if more == 1 {
            self.best = [&self.sides[..], &[left]].concat();
            self.best_spread = left - smallest;
            return;
        }
        let least = self.sides.last().copied().unwrap_or(2);
        let can_be_smallest = |side: i32| i64::from(side).saturating_pow(more) <= left.into();
        let candidates =
            &self.divisors[..self.divisors.partition_point(|&side| can_be_smallest(side))];
        for &side in candidates.iter().rev().take_while(|&&side| side >= least) {
            if left % side == 0 {
                self.sides.push(side);
                self.extend(left / side, more - 1);
                self.sides.pop();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::balance;

    #[test]
    fn no_three_sides_are_closer() {
        for ranks in 1..=400 {
            let ways =
                (1..=ranks).flat_map(|low| (low..=ranks / low).map(move |middle| (low, middle)));
            let ways = ways.map(|(low, middle)| [ranks / low / middle, middle, low]);
            let best = ways
                .filter(|sides| sides[0] >= sides[1] && sides.iter().product::<i32>() == ranks)
                .min_by_key(|[high, middle, low]| (high - low, -low, -middle));
            assert_eq!(balance(ranks, vec![0; 3]).unwrap(), best.unwrap());
        }
    }

    #[test]
    fn sides_are_as_close_as_possible() {
        for (ranks, given, expected) in [
            (6, vec![0, 0], vec![3, 2]),
            (7, vec![0, 0], vec![7, 1]),
            (6, vec![0, 3, 0], vec![2, 3, 1]),
            (72, vec![0, 0], vec![9, 8]),
            (3600, vec![0, 0, 0], vec![16, 15, 15]),
            (5040, vec![0, 0, 0], vec![21, 16, 15]),
            (98_784, vec![0; 5], vec![14, 14, 9, 8, 7]),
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
