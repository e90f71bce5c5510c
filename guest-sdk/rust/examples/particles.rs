//! Particles drift along a ring of cells, one cell a rank, and migrate to whichever rank owns
//! their new position. No rank knows who will send to it, or how much.

use std::collections::BTreeMap;

use wasmpi_sdk::{Allocate, Data, op::Commutative};

const PARTICLES_PER_RANK: u32 = 1000;
const STEPS: u32 = 10;

#[derive(Clone, Copy, Data)]
struct Particle {
    position: f64,
    velocity: f64,
    id: u32,
}

#[derive(Clone, Copy, Data, Debug, Default, PartialEq)]
struct Census {
    particles: u32,
    ids: u64,
}

impl Census {
    fn of(particle: &Particle) -> Self {
        let ids = particle.id.into();
        Self { particles: 1, ids }
    }

    fn merge(self, other: Self) -> Self {
        Self {
            particles: self.particles + other.particles,
            ids: self.ids + other.ids,
        }
    }
}

fn main() -> wasmpi_sdk::Result<()> {
    let world = wasmpi_sdk::world()?;
    let (rank, size) = (world.rank(), world.size());
    let census = |particles: &[Particle]| {
        let mine = particles.iter().map(Census::of);
        let mine = mine.fold(Census::default(), Census::merge);
        world.all_reduce_value(mine, Commutative(Census::merge))
    };

    let mut particles = Vec::from_iter((0..PARTICLES_PER_RANK).map(|index| Particle {
        position: rank as f64 + 0.5,
        velocity: f64::from(index % 41) / 8.0 - 2.5,
        id: rank as u32 * PARTICLES_PER_RANK + index,
    }));
    let before = census(&particles)?;

    for _ in 0..STEPS {
        let mut by_owner = BTreeMap::<usize, Vec<Particle>>::new();
        for mut particle in particles {
            particle.position = (particle.position + particle.velocity).rem_euclid(size as f64);
            let owner = particle.position as usize;
            by_owner.entry(owner).or_default().push(particle);
        }
        particles = world.all_to_all_dynamic(by_owner, Allocate)?.items;
    }

    assert!(particles.iter().all(|it| it.position as usize == rank));
    assert_eq!(census(&particles)?, before);
    if rank == 0 {
        println!("{} particles migrated: correct", before.particles);
    }
    Ok(())
}
