//! The memory limits of Linux's control groups.

use std::{fs, path::Path};

use crate::MemoryPool;

/// Where a version of control groups keeps its figures.
struct Version {
    /// As `/proc/self/cgroup` names it.
    controller: &'static str,
    folder: &'static str,
    limit: &'static str,
    usage: &'static str,
    /// The rows of `memory.stat` that count what the kernel frees before it kills.
    reclaimable: &'static [&'static str],
}

const VERSIONS: [Version; 2] = [
    Version {
        controller: "memory",
        folder: "memory",
        limit: "memory.limit_in_bytes",
        usage: "memory.usage_in_bytes",
        reclaimable: &["total_active_file", "total_inactive_file"],
    },
    Version {
        controller: "",
        folder: "",
        limit: "memory.max",
        usage: "memory.current",
        reclaimable: &["active_file", "inactive_file", "slab_reclaimable"],
    },
];

/// Each control group around this process that has a limit. What is left of it counts all of its
/// members, such as the other steps of a Slurm job.
pub fn control_group_memory() -> Vec<MemoryPool> {
    let memberships = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    pools(Path::new("/sys/fs/cgroup"), &memberships)
}

fn pools(root: &Path, memberships: &str) -> Vec<MemoryPool> {
    let mut pools = Vec::new();
    for line in memberships.lines() {
        let mut fields = line.splitn(3, ':').skip(1);
        let (controllers, group) = (fields.next().unwrap_or("?"), fields.next().unwrap_or(""));
        let is_used = |version: &&Version| controllers.split(',').any(|c| c == version.controller);
        if let Some(version) = VERSIONS.iter().find(is_used) {
            // A container may see only its own group, at the root.
            let groups = Path::new(group.trim_start_matches('/')).ancestors();
            let folders = groups.map(|group| root.join(version.folder).join(group));
            pools.extend(folders.filter_map(|folder| version.pool(&folder)));
        }
    }
    pools
}

impl Version {
    fn pool(&self, folder: &Path) -> Option<MemoryPool> {
        let read = |name| fs::read_to_string(folder.join(name)).ok();
        let number = |name| read(name)?.trim().parse::<u64>().ok();
        let (total, used) = (number(self.limit)?, number(self.usage)?);
        let table = read("memory.stat")?;
        let rows = table.lines().filter_map(|line| line.split_once(' '));
        let reclaimable: u64 = rows
            .filter(|(name, _)| self.reclaimable.contains(name))
            .filter_map(|(_, bytes)| bytes.parse::<u64>().ok())
            .sum();
        let left = total.saturating_sub(used.saturating_sub(reclaimable));
        Some(MemoryPool { total, left })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_limit_above_the_own_group_counts_its_siblings_but_not_their_cached_files() {
        for (version, membership) in VERSIONS.iter().zip(["4:cpu,memory", "0:"]) {
            let root = tempfile::tempdir().unwrap();
            let cached = version.reclaimable[1];
            for (group, limit, used) in [("job", "1000", "900"), ("job/step", "max", "20")] {
                let folder = root.path().join(version.folder).join(group);
                fs::create_dir_all(&folder).unwrap();
                fs::write(folder.join(version.limit), format!("{limit}\n")).unwrap();
                fs::write(folder.join(version.usage), format!("{used}\n")).unwrap();
                let table = format!("anon 500\n{cached} 300\nshmem 100\n");
                fs::write(folder.join("memory.stat"), table).unwrap();
            }
            let found = pools(root.path(), &format!("5:pids:/\n{membership}:/job/step\n"));
            let found: Vec<_> = found.iter().map(|pool| (pool.total, pool.left)).collect();
            assert_eq!(found, [(1000, 400)]);
        }
    }
}
