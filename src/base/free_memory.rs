//! What the process can still use before Linux kills it.
//!
//! The sysinfo crate reads these files too, but it ignores a cgroup's limit on swap.

use std::fs::read_to_string;
use std::path::Path;

/// In bytes. It is `u64::MAX` on a system that has no such files.
pub fn free_memory() -> u64 {
    free_memory_under(Path::new("/"))
}

fn free_memory_under(root: &Path) -> u64 {
    let meminfo = read_to_string(root.join("proc/meminfo")).unwrap_or_default();
    let kibibytes = |key| value_of(&meminfo, key).map(|count| count * 1024);
    let mut free = Free {
        memory: kibibytes("MemAvailable:").unwrap_or(u64::MAX),
        swap: kibibytes("SwapFree:").unwrap_or(0),
        both: u64::MAX,
    };
    for line in read_to_string(root.join("proc/self/cgroup")).unwrap_or_default().lines() {
        let mount = match line.split(':').nth(1) {
            Some("") => "sys/fs/cgroup",
            Some("memory") => "sys/fs/cgroup/memory",
            _ => continue,
        };
        // Any cgroup above ours may have a limit. In a container, only the top may be visible.
        let own = Path::new(line.split_once(":/").map_or("", |parts| parts.1));
        own.ancestors().for_each(|cgroup| free.limit_to(&root.join(mount).join(cgroup)));
    }
    free.memory.saturating_add(free.swap).min(free.both)
}

struct Free {
    memory: u64,
    swap: u64,
    /// Version 1 of cgroups limits the sum.
    both: u64,
}

impl Free {
    fn limit_to(&mut self, cgroup: &Path) {
        let number = |name| read_to_string(cgroup.join(name)).ok()?.trim().parse::<u64>().ok();
        if let Some(limit) = number("memory.swap.max") {
            let used = number("memory.swap.current").unwrap_or(0);
            self.swap = self.swap.min(limit.saturating_sub(used));
        }
        let Some(limit) = number("memory.max").or_else(|| number("memory.limit_in_bytes")) else {
            return;
        };
        // The cache of files gives way when it must, so it does not count as used.
        let stat = read_to_string(cgroup.join("memory.stat")).unwrap_or_default();
        let sum = |keys: &[&str]| keys.iter().filter_map(|key| value_of(&stat, key)).sum::<u64>();
        let used = match value_of(&stat, "anon") {
            Some(anonymous) => anonymous + sum(&["shmem"]),
            None => sum(&["total_rss", "total_shmem"]),
        };
        self.memory = self.memory.min(limit.saturating_sub(used));
        if let Some(limit) = number("memory.memsw.limit_in_bytes") {
            self.both = self.both.min(limit.saturating_sub(used + sum(&["total_swap"])));
        }
    }
}

/// From lines that each start with a key and a number.
fn value_of(lines: &str, key: &str) -> Option<u64> {
    let mut words = lines.lines().map(str::split_whitespace);
    words.find_map(|mut words| if words.next()? == key { words.next()?.parse().ok() } else { None })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn free_with(name: &str, files: &[(&str, &str)]) -> u64 {
        let root = std::env::temp_dir().join(format!("canopies-{}-{name}", std::process::id()));
        let machine = ("proc/meminfo", "MemTotal: 99 kB\nMemAvailable: 50 kB\nSwapFree: 10 kB\n");
        for (path, text) in files.iter().chain([&machine]) {
            let path = root.join(path);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        let free = free_memory_under(&root);
        std::fs::remove_dir_all(root).unwrap();
        free
    }

    #[test]
    fn a_machine_without_limits_has_its_memory_and_swap() {
        assert_eq!(free_with("machine", &[("proc/self/cgroup", "0::/\n")]), 60 * 1024);
    }

    #[test]
    fn a_limit_above_our_cgroup_counts_and_so_does_one_on_swap() {
        let files = [
            ("proc/self/cgroup", "0::/job/step\n"),
            ("sys/fs/cgroup/job/memory.max", "9000\n"),
            ("sys/fs/cgroup/job/memory.stat", "anon 2000\nfile 6000\nshmem 500\n"),
            ("sys/fs/cgroup/job/step/memory.max", "max\n"),
            ("sys/fs/cgroup/job/step/memory.swap.max", "0\n"),
        ];
        assert_eq!(free_with("two", &files), 6500);
    }

    #[test]
    fn version_one_limits_memory_and_swap_together() {
        let files = [
            ("proc/self/cgroup", "5:cpu:/\n4:memory:/job\n0::/\n"),
            ("sys/fs/cgroup/memory/job/memory.limit_in_bytes", "9000\n"),
            ("sys/fs/cgroup/memory/job/memory.memsw.limit_in_bytes", "9500\n"),
            ("sys/fs/cgroup/memory/job/memory.stat", "rss 1\ntotal_rss 2000\ntotal_swap 100\n"),
        ];
        assert_eq!(free_with("one", &files), 7400);
    }
}
