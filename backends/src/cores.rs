//! How many processor cores this process has been given.

use std::num::NonZero;

/// The default number of threads.
///
/// On Linux the standard library heeds the affinity mask and the quota of a control group, which is how containers and
/// most clusters set their limits. SLURM can also be set up to enforce nothing, and then only its variables tell.
pub(crate) fn available() -> usize {
    let of_system = std::thread::available_parallelism().map_or(1, NonZero::get);
    within_slurm_job(of_system, |name| std::env::var(name).ok())
}

fn within_slurm_job(of_system: usize, variable: impl Fn(&str) -> Option<String>) -> usize {
    let count = |name| variable(name)?.parse().ok().map(NonZero::<usize>::get);
    // Without `--cpus-per-task`, the tasks that `srun` starts on a node share the CPUs that the job has there.
    let share_of_node = || {
        let tasks = count("SLURM_STEP_NUM_TASKS").unwrap_or(1);
        let tasks_on_node = tasks.div_ceil(count("SLURM_STEP_NUM_NODES").unwrap_or(1));
        Some(count("SLURM_CPUS_ON_NODE")? / tasks_on_node)
    };
    count("SLURM_CPUS_PER_TASK").or_else(share_of_node).map_or(of_system, |given| given.clamp(1, of_system))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The threads on a machine of 64 cores, with these variables of SLURM's.
    fn threads(variables: &[(&str, &str)]) -> usize {
        within_slurm_job(64, |wanted| {
            let found = variables.iter().find(|(name, _)| wanted == format!("SLURM_{name}"));
            found.map(|(_, value)| value.to_string())
        })
    }

    #[test]
    fn a_task_keeps_to_the_cpus_that_it_asked_for() {
        assert_eq!(threads(&[("CPUS_PER_TASK", "4"), ("CPUS_ON_NODE", "16")]), 4);
        assert_eq!(threads(&[("CPUS_ON_NODE", "16")]), 16);
    }

    #[test]
    fn tasks_that_did_not_ask_share_their_node() {
        let step = |tasks, nodes| {
            threads(&[("CPUS_ON_NODE", "12"), ("STEP_NUM_TASKS", tasks), ("STEP_NUM_NODES", nodes)])
        };
        assert_eq!([step("1", "1"), step("4", "1"), step("5", "2"), step("24", "1")], [12, 3, 4, 1]);
    }

    #[test]
    fn slurm_cannot_raise_the_limit_of_the_system() {
        assert_eq!(threads(&[("CPUS_PER_TASK", "128")]), 64);
    }

    #[test]
    fn a_variable_that_is_not_a_count_is_passed_over() {
        assert_eq!(threads(&[]), 64);
        for value in ["", "0", "-2", "4(x2)"] {
            assert_eq!(threads(&[("CPUS_PER_TASK", value)]), 64);
            assert_eq!(threads(&[("CPUS_PER_TASK", value), ("CPUS_ON_NODE", "8")]), 8);
        }
    }
}
