//! Recognises the launcher that started this process, from the variables that it set.

use rustix::process::{Pid, getpid, getsid};

use crate::{MAX_NODES, StartError};

/// Variables in which launchers give the number of processes that they started. Slurm's
/// `SLURM_NTASKS` is not one: a batch script has it too, and is a single process.
const SIZE_VARIABLES: [&str; 6] = [
    "PMI_SIZE",
    "OMPI_COMM_WORLD_SIZE",
    "JSM_NAMESPACE_SIZE",
    "FLUX_JOB_SIZE",
    "MV2_COMM_WORLD_SIZE",
    "SLURM_STEP_NUM_TASKS",
];

/// Variables that show a launcher at work without saying how many processes it started.
const PRESENCE_VARIABLES: [&str; 4] = ["PMIX_RANK", "PMI_PORT", "PALS_RANKID", "ALPS_APP_PE"];

/// Variables that `mpiexec` and `mpirun` set, and Slurm does not.
const INNER_VARIABLES: [&str; 2] = ["MPI_LOCALNRANKS", "OMPI_COMM_WORLD_SIZE"];

/// How this process was started.
#[derive(Debug, Eq, PartialEq)]
pub enum Launcher {
    /// On its own, or as a launcher's only process.
    Alone,
    /// With others, by a launcher that answers PMI-1.
    Pmi(PmiLaunch),
    /// Perhaps with others, by a launcher that offers no PMI-1 socket.
    Other {
        /// The variable that gave it away.
        evidence: &'static str,
        /// The number of processes, if it says.
        nodes: Option<u32>,
    },
}

/// What a PMI-1 launcher tells each process.
#[derive(Debug, Eq, PartialEq)]
pub struct PmiLaunch {
    pub(crate) descriptor: i32,
    /// This process's number among them.
    pub node: u32,
    /// How many processes it started.
    pub nodes: u32,
}

impl Launcher {
    /// Looks at the environment through `variable`.
    pub fn detect(variable: impl Fn(&str) -> Option<String>) -> Result<Self, StartError> {
        let number = |name: &'static str, low: u32, high: u32| {
            let value = variable(name).unwrap_or_default();
            let parsed = value.trim().parse().ok();
            parsed
                .filter(|number| (low..=high).contains(number))
                .ok_or_else(|| StartError::Environment {
                    variable: name,
                    value,
                    expected: format!("a number from {low} to {high}"),
                })
        };
        let first_set = |names: &[&'static str]| {
            let mut names = names.iter().copied();
            names.find(|name| variable(name).is_some())
        };
        if is_under_slurm_shell(&variable) && first_set(&INNER_VARIABLES).is_none() {
            return Ok(Self::Alone);
        }
        let Some(evidence) = first_set(&SIZE_VARIABLES) else {
            let nodes = None;
            let other = |evidence| Self::Other { evidence, nodes };
            return Ok(first_set(&PRESENCE_VARIABLES).map_or(Self::Alone, other));
        };
        let nodes = number(evidence, 1, MAX_NODES)?;
        Ok(if nodes == 1 {
            Self::Alone
        } else if variable("PMI_FD").is_some() {
            Self::Pmi(PmiLaunch {
                descriptor: number("PMI_FD", 3, i32::MAX.cast_unsigned())?.cast_signed(),
                node: number("PMI_RANK", 0, nodes - 1)?,
                nodes,
            })
        } else {
            let nodes = Some(nodes);
            Self::Other { evidence, nodes }
        })
    }

    /// The number of processes that were started, if it is known.
    pub fn nodes(&self) -> Option<u32> {
        match self {
            Self::Alone => None,
            Self::Pmi(launch) => Some(launch.nodes),
            Self::Other { nodes, .. } => *nodes,
        }
    }
}

/// Whether Slurm's variables are those of a shell from `srun --pty`, and not meant for this process.
/// The steps that such a shell starts inherit `SLURM_PTY_PORT`, but their tasks lead no session.
fn is_under_slurm_shell(variable: impl Fn(&str) -> Option<String>) -> bool {
    let task = variable("SLURM_TASK_PID").and_then(|id| id.parse::<u32>().ok()?.try_into().ok());
    let is_shell = |task: Pid| task != getpid() && getsid(Some(task)) == Ok(task);
    variable("SLURM_PTY_PORT").is_some() && task.and_then(Pid::from_raw).is_none_or(is_shell)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn detect(environment: &str) -> Result<Launcher, StartError> {
        Launcher::detect(|name| {
            let mut pairs = environment
                .split(' ')
                .filter_map(|pair| pair.split_once('='));
            pairs.find(|pair| pair.0 == name).map(|pair| pair.1.into())
        })
    }

    #[test]
    fn a_single_process_is_alone() {
        for environment in [
            "",
            "SLURM_NTASKS=8 SLURM_JOB_ID=3",
            "SLURM_STEP_NUM_TASKS=4 SLURM_PTY_PORT=40000 PMI_SIZE=4 PMI_RANK=0 PMI_FD=5",
            "SLURM_STEP_NUM_TASKS=1 PMIX_RANK=0",
            "PMI_SIZE=1 PMI_RANK=0 PMI_FD=5 SLURM_STEP_NUM_TASKS=4",
        ] {
            assert_eq!(detect(environment).unwrap(), Launcher::Alone);
        }
    }

    #[test]
    fn a_launcher_without_pmi_is_noticed() {
        for (environment, evidence, nodes) in [
            ("SLURM_STEP_NUM_TASKS=4", "SLURM_STEP_NUM_TASKS", Some(4)),
            ("OMPI_COMM_WORLD_SIZE=2", "OMPI_COMM_WORLD_SIZE", Some(2)),
            ("PMIX_RANK=0", "PMIX_RANK", None),
        ] {
            let expected = Launcher::Other { evidence, nodes };
            assert_eq!(detect(environment).unwrap(), expected);
        }
    }

    #[test]
    fn a_rank_outside_the_job_is_refused() {
        let error = detect("PMI_SIZE=2 PMI_RANK=2 PMI_FD=5").unwrap_err();
        assert_eq!(
            error.to_string(),
            "the launcher set PMI_RANK to \"2\", which is not a number from 0 to 1"
        );
    }
}
