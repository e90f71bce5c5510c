//! Links carried by the site's MPI library, which knows the cluster's fast network.
//!
//! A link's bytes travel as a series of messages with one tag. A batch of frames is one message,
//! and a piece is another, sent from and received into the memory of ranks.

#![allow(unsafe_code, reason = "the library uses buffers after a call returns")]

use std::collections::VecDeque;
use std::io;
use std::os::fd::BorrowedFd;
use std::path::PathBuf;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use wasmpi_engine::MAX_PIECE;
use wasmpi_marshal::{Room, Span};

use super::mpi_library::{Mpi, Request};
use super::{Fabric, Wire, Wiring, await_input};
use crate::lifeline::Tie;
use crate::{Lifeline, MAX_NODES, PROTOCOL_VERSION, StartError};

/// Batches that may be on their way to one node. Past that, frames wait and share the next.
const MAX_BATCHES: usize = 32;
const BATCH_BYTES: usize = 32 << 10;

/// MPI has nothing to sleep on, so a wait asks it at intervals that double between these.
const SHORTEST_NAP: Duration = Duration::from_micros(10);
const LONGEST_NAP: Duration = Duration::from_millis(2);

/// Initializes the library at `path`, or the usual one, whose world must have `nodes` processes if that is known.
pub(crate) fn site_mpi(
    path: Option<PathBuf>,
    nodes: Option<u32>,
    timeout: Duration,
    lifeline: &Lifeline,
) -> Result<Wiring, StartError> {
    let (started, has_started) = mpsc::channel();
    let (finish, must_finish) = mpsc::channel::<mpsc::Sender<()>>();
    // Initializing cannot be interrupted, and the same thread has to finalize.
    let own_the_library = move || match initialize(path, nodes) {
        Ok(mpi) => {
            let _ = started.send(Ok(mpi.clone()));
            if let Ok(_finished) = must_finish.recv() {
                mpi.lock().finalize();
            }
        }
        Err(error) => drop(started.send(Err(error))),
    };
    let thread = std::thread::Builder::new().name("site MPI".into());
    thread
        .spawn(own_the_library)
        .map_err(StartError::during("start a thread"))?;
    let mpi = has_started
        .recv_timeout(timeout)
        .map_err(|_| StartError::Absent {
            missing: "not all of the launcher's processes initialized the site's MPI".into(),
            waited: timeout,
        })??;
    lifeline.tie(mpi.clone());
    let Mpi {
        rank: node, size, ..
    } = *mpi.lock();
    let wire = |peer| {
        let (mpi, sends, spill) = (mpi.clone(), Mutex::default(), Mutex::default());
        (peer != node).then(|| {
            Box::new(Messages {
                mpi,
                peer,
                sends,
                spill,
            }) as Box<dyn Wire>
        })
    };
    let wires = (0..size).map(wire).collect();
    let fabric = Box::new(World {
        mpi,
        blocked: Mutex::default(),
        finish,
    });
    Ok(Wiring {
        node,
        wires,
        fabric,
    })
}

impl Tie for Arc<Mutex<Mpi>> {
    fn abort(&mut self, status: u8) {
        self.lock().abort(status);
    }
}

fn initialize(path: Option<PathBuf>, nodes: Option<u32>) -> Result<Arc<Mutex<Mpi>>, StartError> {
    let (mut mpi, path) = Mpi::initialize(path).map_err(StartError::SiteMpi)?;
    if let Some(nodes) = nodes.filter(|&nodes| nodes != mpi.size) {
        let (path, size) = (path.display(), mpi.size);
        return Err(StartError::SiteMpi(format!(
            "{path} sees {size} of the {nodes} processes that were started; use the launcher that belongs to it"
        )));
    }
    if mpi.size > MAX_NODES {
        return Err(StartError::NodeCount(mpi.size));
    }
    let versions = mpi
        .all(PROTOCOL_VERSION)
        .map_err(|error| StartError::SiteMpi(error.to_string()))?;
    for (node, version) in versions.into_iter().enumerate() {
        crate::start::check_version(node, version)?;
    }
    Ok(Arc::new(Mutex::new(mpi)))
}

/// The link to one node.
struct Messages {
    mpi: Arc<Mutex<Mpi>>,
    peer: u32,
    sends: Mutex<Sends>,
    /// The rest of a message that was longer than the room for it.
    spill: Mutex<io::Cursor<Vec<u8>>>,
}

#[derive(Default)]
struct Sends {
    batches: VecDeque<(Request, Vec<u8>)>,
    /// The buffer of a batch that is done, to save an allocation.
    spare: Vec<u8>,
    piece: Option<Request>,
}

impl Drop for Sends {
    fn drop(&mut self) {
        // The library may still be reading them.
        std::mem::forget(std::mem::take(&mut self.batches));
    }
}

impl Messages {
    /// Forgets the batches that are done.
    fn reap(&self, sends: &mut Sends) -> io::Result<()> {
        while let Some((request, bytes)) = sends.batches.front_mut()
            && self.mpi.lock().is_complete(request)?
        {
            sends.spare = std::mem::take(bytes);
            sends.batches.pop_front();
        }
        Ok(())
    }

    /// Receives the message that a probe found, which is as long as `room`.
    fn receive(&self, room: Room<'_>) -> io::Result<()> {
        // SAFETY: the room outlives the request, since this waits for it even after an error. If the
        // sender has frozen, its missing heartbeats end the job.
        let request = unsafe {
            self.mpi
                .lock()
                .start_receive(room.address(), room.len(), self.peer)?
        };
        request.wait(&self.mpi)
    }
}

impl Wire for Messages {
    fn write(&self, frames: &[u8], bulk: Span<'_>) -> io::Result<usize> {
        let sends = &mut *self.sends.lock();
        if frames.is_empty() {
            let mut mpi = self.mpi.lock();
            let request = match &mut sends.piece {
                Some(request) => request,
                none => {
                    // SAFETY: bulk bytes stay in place until they are counted, and are one piece.
                    none.insert(unsafe { mpi.start_send(bulk.address(), bulk.len(), self.peer)? })
                }
            };
            let done = mpi.is_complete(request)?;
            return Ok(sends.piece.take_if(|_| done).map_or(0, |_| bulk.len()));
        }
        if sends.batches.len() >= MAX_BATCHES {
            self.reap(sends)?;
        }
        if sends.batches.len() >= MAX_BATCHES {
            return Ok(0);
        }
        let mut batch = std::mem::take(&mut sends.spare);
        let length = frames.len().min(BATCH_BYTES);
        frames[..length].clone_into(&mut batch);
        // SAFETY: the batch is kept with its request.
        let request = unsafe {
            self.mpi
                .lock()
                .start_send(batch.as_ptr(), length, self.peer)?
        };
        sends.batches.push_back((request, batch));
        Ok(length)
    }

    fn flush(&self) -> io::Result<bool> {
        let sends = &mut *self.sends.lock();
        self.reap(sends)?;
        Ok(sends.batches.is_empty())
    }

    fn read(&self, mut room: Room<'_>) -> io::Result<usize> {
        use io::BufRead;
        let mut spill = self.spill.lock();
        if spill.fill_buf()?.is_empty() {
            let Some((_, length)) = self.mpi.lock().probe(Some(self.peer))? else {
                return Ok(0);
            };
            if length > MAX_PIECE {
                return Err(io::Error::other(format!(
                    "a message of {length} bytes is past the limit of {MAX_PIECE}"
                )));
            }
            if length <= room.len() {
                return self.receive(room.first(length)).map(|()| length);
            }
            spill.set_position(0);
            spill.get_mut().resize(length, 0);
            self.receive(spill.get_mut().as_mut_slice().into())?;
        }
        let taken = room.fill(spill.fill_buf()?);
        spill.consume(taken);
        Ok(taken)
    }

    fn holds_input(&self) -> bool {
        let spill = self.spill.lock();
        spill.position() < spill.get_ref().len() as u64
    }
}

struct World {
    mpi: Arc<Mutex<Mpi>>,
    /// The nodes with sends that only testing completes.
    blocked: Mutex<Vec<u32>>,
    finish: mpsc::Sender<mpsc::Sender<()>>,
}

impl World {
    /// A failure to probe is left for the heartbeats to find.
    fn readable(&self) -> Option<u32> {
        let mut mpi = self.mpi.try_lock()?;
        let (node, _) = mpi.probe(None).ok()??;
        (node != mpi.rank).then_some(node)
    }
}

impl Fabric for World {
    fn each_readable(&self, visit: &mut dyn FnMut(u32)) {
        self.readable().into_iter().for_each(visit);
    }

    fn watch(&self, node: u32, _input: bool, output: bool) {
        let mut blocked = self.blocked.lock();
        blocked.retain(|&listed| listed != node);
        blocked.extend(output.then_some(node));
    }

    fn wait(&self, bell: Option<BorrowedFd<'_>>, timeout: Option<Duration>) {
        let (began, mut nap) = (Instant::now(), SHORTEST_NAP);
        while self.readable().is_none() {
            let left = timeout.map_or(nap, |timeout| timeout.saturating_sub(began.elapsed()));
            if left.is_zero()
                || await_input(bell.into_iter(), Some(nap.min(left)))
                || !self.blocked.lock().is_empty()
            {
                return;
            }
            nap = (nap * 2).min(LONGEST_NAP);
        }
    }

    fn finish(&self, timeout: Duration) {
        let (finished, has_finished) = mpsc::channel();
        if self.finish.send(finished).is_ok() {
            // The other thread drops its end when it is done.
            let _ = has_finished.recv_timeout(timeout);
        }
    }
}
