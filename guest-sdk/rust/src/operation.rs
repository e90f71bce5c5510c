//! An operation that outlives the call that began it, with everything that it must keep alive.

use std::{any::Any, mem::MaybeUninit, panic::Location, rc::Rc};

use crate::{
    Failed, Result,
    error::host,
    progress::{Progress, last_status, verdict},
    unobserved,
    wit::{self, requests::Manner},
};

/// Makes an operation's result from its status. It is called even after a failure.
pub trait Finish<R>: 'static {
    fn finish(&mut self, status: &wit::Status) -> Result<R>;

    /// Whether to undo the operation if the program drops it.
    fn cancels(&self) -> bool {
        false
    }
}

impl<R, F: FnMut(&wit::Status) -> Result<R> + 'static> Finish<R> for F {
    #[inline]
    fn finish(&mut self, status: &wit::Status) -> Result<R> {
        self(status)
    }
}

/// Has no result, but keeps something alive until the operation is over.
pub(crate) struct Keep<T>(pub(crate) T);

impl<T: 'static> Finish<()> for Keep<T> {
    #[inline]
    fn finish(&mut self, _: &wit::Status) -> Result<()> {
        Ok(())
    }
}

/// Begins an operation that has no result.
#[inline(always)]
pub(crate) fn plain(call: impl FnMut() -> u64) -> Result<(Progress, Keep<()>)> {
    Ok((Progress::of(call), Keep(())))
}

pub(crate) struct Operation<B: 'static, R: 'static> {
    pub(crate) request: u32,
    /// Whether the host may be using the buffers.
    pub(crate) active: bool,
    pub(crate) location: &'static Location<'static>,
    /// `None` only while `self` is being consumed.
    held: Option<Held<B, R>>,
}

struct Held<B, R> {
    /// Always initialised. Moving a plain `Box` would assert that nothing else points into it.
    buffers: MaybeUninit<B>,
    _persistent: Option<wit::Handle>,
    /// Most are empty, and so allocate nothing.
    finish: Box<dyn Finish<R>>,
    /// The communicator or window, which keeps its session open.
    _owner: Rc<dyn Any>,
}

impl<B, R> Held<B, R> {
    #[inline(always)]
    fn into_buffers(self) -> B {
        // SAFETY: they are always initialised.
        unsafe { self.buffers.assume_init() }
    }
}

impl<B, R> Operation<B, R> {
    #[inline(always)]
    #[track_caller]
    pub(crate) fn begin<F: Finish<R>>(
        owner: Rc<dyn Any>,
        buffers: B,
        mode: wit::Mode,
        begin: impl FnOnce(&mut B, wit::Mode) -> Result<(Progress, F)>,
    ) -> Result<Self, Failed<B>> {
        let location = Location::caller();
        let mut buffers = MaybeUninit::new(buffers);
        // SAFETY: they were just initialised.
        let begun = begin(unsafe { buffers.assume_init_mut() }, mode);
        match begun.and_then(|(progress, finish)| Ok((progress.result()?, finish))) {
            Ok((request, finish)) => {
                let persistent = mode == wit::Mode::Persistent;
                let held = Held {
                    buffers,
                    _persistent: persistent.then(|| wit::Handle::new(request, wit::requests::free)),
                    finish: Box::new(finish),
                    _owner: owner,
                };
                Ok(Self {
                    request,
                    active: !persistent,
                    location,
                    held: Some(held),
                })
            }
            Err(error) => Err(Failed {
                error: error.at(location),
                // SAFETY: they are initialised, and the host has started nothing.
                buffers: unsafe { buffers.assume_init() },
            }),
        }
    }

    pub(crate) fn is_done(&self) -> bool {
        !self.active || Progress::poll(self.request, Manner::Peek)
    }

    #[track_caller]
    pub(crate) fn cancel(&self) -> Result<()> {
        host(wit::requests::cancel(self.request))
    }

    /// Waits for an active operation.
    #[inline]
    pub(crate) fn wait(&mut self) -> Result<R> {
        Progress::wait(self.request);
        let status = last_status();
        self.conclude(&status, verdict(&status))
    }

    /// Takes note that the host has completed the request.
    #[inline(always)]
    pub(crate) fn conclude(&mut self, status: &wit::Status, verdict: Result<()>) -> Result<R> {
        self.active = false;
        let result = self.held().finish.finish(status);
        verdict.and(result).map_err(|error| error.at(self.location))
    }

    /// The buffers, unless the host may be using them. Their items must stay where they are.
    pub(crate) fn buffers(&mut self) -> Option<&mut B> {
        // SAFETY: they are always initialised.
        (!self.active).then(|| unsafe { self.held().buffers.assume_init_mut() })
    }

    /// Hands back the buffers of an inactive operation, with its result.
    #[inline(always)]
    pub(crate) fn hand_back<T>(mut self, result: Result<T>) -> Result<(B, T), Failed<B>> {
        assert!(!self.active);
        let buffers = self.held.take().expect("taken only here").into_buffers();
        match result {
            Ok(result) => Ok((buffers, result)),
            Err(error) => Err(Failed { error, buffers }),
        }
    }

    /// Lets the operation go on unobserved, and drops its buffers when it is over.
    pub(crate) fn detach(&mut self) {
        let Some(mut held) = self.held.take() else {
            return;
        };
        if self.active {
            unobserved::adopt(self.request, move |status| {
                drop(held.finish.finish(status));
                drop(held.into_buffers());
            });
        } else {
            drop(held.into_buffers());
        }
    }

    #[cold]
    fn abandon(&mut self) {
        if self.active && self.held().finish.cancels() {
            // If it is too late, the operation completes as any other does.
            let _ = self.cancel();
        }
        self.detach();
    }

    #[inline]
    fn held(&mut self) -> &mut Held<B, R> {
        self.held.as_mut().expect("taken only at the end")
    }
}

impl<B, R> Drop for Operation<B, R> {
    #[inline]
    fn drop(&mut self) {
        if self.held.is_some() {
            self.abandon();
        }
    }
}
