//! A file's view, against the list of the offsets of all its bytes.

use wasmpi_marshal::{Datatype, MAX_FILE_BYTES, Selection, Tiling};

use crate::model::Model;
use crate::support::{for_seeds, named, noise};

fn offsets(selection: &Selection) -> Vec<u64> {
    let mut offsets = Vec::new();
    selection.for_each_run(|offset, len| {
        assert_ne!(offsets.last().map(|last| last + 1), Some(offset));
        offsets.extend(offset..offset + len as u64);
    });
    offsets
}

#[test]
fn a_selection_is_the_bytes_that_the_type_map_lists() {
    for_seeds(1500, |rng| {
        let model = Model::random(rng);
        let tile: Vec<i64> = (model.entries.iter())
            .flat_map(|&(offset, basic)| offset..offset + basic.size() as i64)
            .collect();
        if tile.is_empty() || tile.len() > 2000 {
            return;
        }
        let displacement = (5 << 32) + rng.u64(..100);
        let (start, len) = (rng.usize(..2 * tile.len()), rng.usize(1..=2 * tile.len()));
        let expected: Vec<u64> = (start..start + len)
            .map(|at| (at / tile.len()) as i64 * model.extent() + tile[at % tile.len()])
            .map(|offset| displacement.strict_add_signed(offset))
            .collect();
        let tiling = Tiling::new(displacement, &model.real);
        let selection = tiling.select(start as u64, len).unwrap();
        assert_eq!(offsets(&selection), expected);
        let sent = rmp_serde::to_vec(&selection).unwrap();
        assert_eq!(offsets(&rmp_serde::from_slice(&sent).unwrap()), expected);

        let span = selection.span();
        assert!(expected.iter().all(|offset| span.contains(offset)));
        if span.end - span.start < 1 << 20 {
            let mut block = noise(rng, (span.end - span.start) as usize);
            let picked = |block: &[u8]| -> Vec<u8> {
                let byte = |offset: &u64| block[(offset - span.start) as usize];
                expected.iter().map(byte).collect()
            };
            assert_eq!(
                selection.source(&block, span.start).to_vec(),
                picked(&block)
            );
            let data = noise(rng, len);
            selection.fill(&mut block, span.start, data[..].into());
            assert!(!selection.is_ascending() || picked(&block) == data);
        }
        if selection.is_ascending() {
            assert!(expected.is_sorted_by(|one, next| one < next));
            assert_eq!(span, expected[0]..expected[len - 1] + 1);
            for offset in (0..20).map(|_| rng.u64(span.start - 9..span.end + 9)) {
                let before = expected.partition_point(|&at| at < offset);
                assert_eq!(selection.bytes_before(offset), before);
            }
        }
    });
}

#[test]
fn a_type_goes_back_only_if_its_displacements_decrease() {
    for_seeds(1500, |rng| {
        let model = Model::random(rng);
        let starts = || model.entries.iter().map(|&(offset, _)| offset);
        assert!(!(starts().is_sorted() && model.real.goes_back()));
        let leads_with_lowest = starts().next() == starts().min();
        assert!(leads_with_lowest || model.real.goes_back());
    });
}

#[test]
fn a_huge_view_is_searched_without_a_walk() {
    let column = Datatype::strided(1 << 40, 1, 4096, named("DOUBLE")).unwrap();
    let selection = Tiling::new(16, &column).select(0, 8 << 40).unwrap();
    assert!(selection.is_ascending());
    assert_eq!(selection.bytes_before((1 << 50) + 19), (8 << 38) + 3);
    assert_eq!(selection.offset(8 << 38), (1 << 50) + 16);
}

#[test]
fn no_offset_is_negative_or_past_the_limit() {
    let backwards = Datatype::resized(named("INT"), 0, -4).unwrap();
    assert!(Tiling::new(8, &backwards).select(0, 12).is_ok());
    assert!(Tiling::new(8, &backwards).select(0, 13).is_err());
    let bytes = Tiling::new(0, Datatype::byte());
    assert!(bytes.select(MAX_FILE_BYTES - 1, 1).is_ok());
    assert!(bytes.select(MAX_FILE_BYTES, 1).is_err());
    assert!(bytes.select(u64::MAX, usize::MAX).is_err());
}
