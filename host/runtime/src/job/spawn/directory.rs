//! The job's ports, who waits at each, and the names under which they are published.

use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};
use wasmpi_engine::{Class, Partner, Refusal};

use super::exchange::{Answer, Answers, Asker};

/// `MPI_MAX_PORT_NAME`, less the final zero.
const LONGEST_NAME: usize = 1023;
/// Of ports, and of names.
const MOST_ENTRIES: usize = 1 << 16;

#[derive(Deserialize, Serialize)]
pub(crate) enum Request {
    Open,
    Close(String),
    Accept(String),
    /// With a timeout in nanoseconds.
    Connect(String, Option<u64>),
    Publish {
        service: String,
        port: String,
    },
    Unpublish {
        service: String,
        port: String,
    },
    Lookup(String),
}

impl Request {
    pub(super) fn check(&self) -> Result<(), Refusal> {
        let (class, len) = match self {
            Self::Open => return Ok(()),
            Self::Close(port) | Self::Accept(port) | Self::Connect(port, _) => {
                (Class::PORT, port.len())
            }
            Self::Publish { service, port } | Self::Unpublish { service, port } => {
                (Class::SERVICE, service.len().max(port.len()))
            }
            Self::Lookup(service) => (Class::NAME, service.len()),
        };
        let cause = || format!("a name of {len} bytes is past the limit of {LONGEST_NAME}");
        (len <= LONGEST_NAME)
            .then_some(())
            .ok_or_else(|| Refusal::new(class, cause()))
    }
}

/// Who waits at a port, and until when.
type Waiter = (Asker, Option<u64>);

struct Port {
    owner: u32,
    /// At least one of these is empty.
    accepting: VecDeque<Waiter>,
    connecting: VecDeque<Waiter>,
}

impl Port {
    fn refuse_all(self, cause: &str) -> impl Iterator<Item = (Asker, Result<Answer, Refusal>)> {
        let waiting = self.accepting.into_iter().chain(self.connecting);
        waiting.map(|(asker, _)| (asker, Err(Refusal::new(Class::PORT, cause.to_owned()))))
    }
}

#[derive(Default)]
pub(super) struct Directory {
    /// Numbers ports and connections.
    serial: u64,
    ports: BTreeMap<String, Port>,
    names: BTreeMap<String, String>,
    /// No waiter has an earlier deadline.
    next_deadline: Option<u64>,
}

impl Directory {
    pub(super) fn serve(&mut self, asker: Asker, request: Request, now: u64) -> Answers {
        (self.try_serve(asker, request, now)).unwrap_or_else(|refusal| vec![(asker, Err(refusal))])
    }

    fn try_serve(&mut self, asker: Asker, request: Request, now: u64) -> Result<Answers, Refusal> {
        let refuse = |class, cause| Err(Refusal::new(class, cause));
        let mut answers = Answers::new();
        let port = match request {
            Request::Accept(port) => return self.meet((asker, None), &port, true),
            Request::Connect(port, timeout) => {
                let deadline = timeout.map(|timeout| now.saturating_add(timeout));
                self.next_deadline = self.next_deadline.into_iter().chain(deadline).min();
                return self.meet((asker, deadline), &port, false);
            }
            Request::Open if self.ports.len() == MOST_ENTRIES => {
                let cause = format!("the job has {MOST_ENTRIES} open ports, which is the limit");
                return refuse(Class::PORT, cause);
            }
            Request::Open => {
                self.serial += 1;
                let name = format!("wasmpi://port/{}", self.serial);
                let port = Port {
                    owner: asker.rank,
                    accepting: VecDeque::new(),
                    connecting: VecDeque::new(),
                };
                self.ports.insert(name.clone(), port);
                name
            }
            Request::Close(name) => {
                let port = self.ports.remove(&name).ok_or_else(|| not_open(&name))?;
                answers.extend(port.refuse_all(&format!("rank {} closed the port", asker.rank)));
                name
            }
            Request::Publish { service, .. } if self.names.contains_key(&service) => {
                return refuse(Class::SERVICE, format!("{service:?} is published already"));
            }
            Request::Publish { .. } if self.names.len() == MOST_ENTRIES => {
                let cause =
                    format!("the job has {MOST_ENTRIES} published names, which is the limit");
                return refuse(Class::SERVICE, cause);
            }
            Request::Publish { service, port } => self.names.entry(service).or_insert(port).clone(),
            Request::Unpublish { service, port } if self.names.get(&service) == Some(&port) => {
                self.names.remove(&service);
                port
            }
            Request::Unpublish { service, port } => {
                return refuse(
                    Class::SERVICE,
                    format!("{service:?} is not published for {port:?}"),
                );
            }
            Request::Lookup(service) => match self.names.get(&service) {
                Some(port) => port.clone(),
                None => {
                    return refuse(
                        Class::NAME,
                        format!("no rank of this job has published {service:?}"),
                    );
                }
            },
        };
        answers.push((asker, Ok(Answer::Port(port))));
        Ok(answers)
    }

    fn meet(&mut self, waiter: Waiter, name: &str, accepts: bool) -> Result<Answers, Refusal> {
        let port = self.ports.get_mut(name).ok_or_else(|| not_open(name))?;
        let (own, others) = match accepts {
            true => (&mut port.accepting, &mut port.connecting),
            false => (&mut port.connecting, &mut port.accepting),
        };
        let Some((other, _)) = others.pop_front() else {
            own.push_back(waiter);
            return Ok(Answers::new());
        };
        self.serial += 1;
        let (asker, connection) = (waiter.0, self.serial);
        let partner = |Asker { rank, .. }| Ok(Answer::Partner(Partner { rank, connection }));
        Ok(vec![(asker, partner(other)), (other, partner(asker))])
    }

    /// Closes the ports of a rank that has ended.
    pub(super) fn forget(&mut self, rank: u32) -> Answers {
        let owned = self.ports.extract_if(.., |_, port| port.owner == rank);
        let cause = "the rank that opened the port has ended";
        owned.flat_map(|(_, port)| port.refuse_all(cause)).collect()
    }

    /// Fails the calls that wait to be accepted.
    pub(super) fn give_up(&mut self) -> Answers {
        self.refuse_connections("every rank waits and none accepts there", |_| true)
    }

    /// Fails those of them whose deadline has passed.
    pub(super) fn expire(&mut self, now: u64) -> Answers {
        let is_due = |deadline: Option<u64>| deadline.is_some_and(|deadline| deadline <= now);
        if !is_due(self.next_deadline) {
            return Answers::new();
        }
        let answers = self.refuse_connections("none accepted there within the timeout", is_due);
        let waiters = self.ports.values().flat_map(|port| &port.connecting);
        self.next_deadline = waiters.filter_map(|&(_, deadline)| deadline).min();
        answers
    }

    fn refuse_connections(&mut self, why: &str, is_due: impl Fn(Option<u64>) -> bool) -> Answers {
        let mut answers = Answers::new();
        for (name, port) in &mut self.ports {
            port.connecting.retain(|&(asker, deadline)| {
                if is_due(deadline) {
                    let cause = format!("rank {} opened {name}, but {why}", port.owner);
                    answers.push((asker, Err(Refusal::new(Class::PORT, cause))));
                }
                !is_due(deadline)
            });
        }
        answers
    }
}

fn not_open(name: &str) -> Refusal {
    Refusal::new(
        Class::PORT,
        format!("{name:?} is not an open port of this job"),
    )
}
