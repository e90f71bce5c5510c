//! Collective put and get: one origin's access to a group of targets.
//!
//! Every target on the origin's node is checked before any is touched.

use std::collections::BTreeMap;

use super::Window;
use super::access::Place;
use super::action::Action;
use super::site::Reach;
use crate::datatypes::Region;
use crate::error::{Result, count};
use crate::group::Group;
use crate::rank::Rank;
use crate::request::Step;

impl Rank {
    /// `windows.put-all`
    pub fn put_all(
        &mut self,
        data: Region,
        targets: u32,
        place: Place,
        window: u32,
    ) -> Result<Step> {
        let window = self.window(window)?;
        let targets = window.members(self.group(targets)?.0)?;
        let access = self.check_access(&window, Action::Put, [Some(data), None], place)?;
        window.admit_all(&targets, &access.reach)?;
        let local = &window.communicator.roster.local;
        let mut by_node = BTreeMap::<u32, Vec<u32>>::new();
        for target in targets.iter().filter(|&target| !local.contains(target)) {
            let node = window.communicator.roster.site_of(target);
            by_node.entry(node).or_default().push(target);
        }
        for targets in by_node.values().filter(|_| access.reach.bytes() > 0) {
            window.issue_remotely(&access, targets[0], &targets[1..])?;
        }
        // The caller's own copy comes last, while the others make theirs.
        let me = window.communicator.me;
        let is_neighbor = |&target: &u32| target != me && local.contains(target);
        for target in targets.iter().filter(is_neighbor) {
            window.issue(&access, target)?;
        }
        if targets.contains(me) {
            self.settle_windows();
            window.issue(&access, me)?;
        }
        self.end_access(window, Action::Put, None)
    }

    /// `windows.get-all`
    pub fn get_all(
        &mut self,
        first: Region,
        targets: u32,
        place: Place,
        window: u32,
    ) -> Result<Step> {
        let window = self.window(window)?;
        let targets = window.members(self.group(targets)?.0)?;
        let each = count(first.count)?;
        let blocks = self.buffer(Region {
            count: first.count.saturating_mul(targets.len().into()),
            ..first
        })?;
        if targets.len() > 0 {
            let mut access = self.check_access(&window, Action::Get, [None, Some(first)], place)?;
            window.admit_all(&targets, &access.reach)?;
            self.settle_windows();
            for (block, target) in (0..).zip(targets.iter()) {
                access.result = blocks.items(block * each, each);
                window.issue(&access, target)?;
            }
        }
        self.end_access(window, Action::Get, None)
    }
}

impl Window {
    fn admit_all(&self, targets: &Group, reach: &Reach) -> Result<()> {
        for target in targets.iter() {
            self.admit(target as i32)?;
            if let Some(segment) = self.segment(target).filter(|_| reach.bytes() > 0) {
                segment.locate(reach)?;
            }
        }
        Ok(())
    }
}
