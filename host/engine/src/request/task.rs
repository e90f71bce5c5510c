//! An operation that runs in steps, as a future. Packets and answers poll it, so it has no waker.
//!
//! A future must not move once it has been polled, and a call that waits returns to its caller, so
//! the future lies in a [`Frame`]. The next task takes that over, and a loop of calls allocates none.
#![allow(unsafe_code)]

use std::pin::Pin;
use std::ptr::NonNull;
use std::task::{Context, Poll, Waker};

/// Memory for one future. The vector has only capacity.
#[derive(Default)]
pub(crate) struct Frame(Vec<Unit>);

#[repr(align(16))]
struct Unit {
    _bytes: [u8; 16],
}

pub(crate) struct Task<T> {
    /// It lies in `frame`, and nothing else points at it.
    future: NonNull<dyn Future<Output = T>>,
    frame: Frame,
}

impl<T> Task<T> {
    /// Makes a future in the `spare` frame, which the task takes.
    #[inline(always)]
    pub(crate) fn new<F>(spare: &mut Frame, make: impl FnOnce() -> F) -> Self
    where
        F: Future<Output = T> + 'static,
    {
        const { assert!(align_of::<F>() <= align_of::<Unit>()) };
        // Taken first, so that a panic cannot leave a future in a frame that is used again.
        let mut frame = std::mem::take(spare);
        (frame.0).reserve_exact(size_of::<F>().div_ceil(size_of::<Unit>()));
        let future = NonNull::new(frame.0.as_mut_ptr().cast::<F>()).expect("no vector is at 0");
        // SAFETY: the frame is vacant, and large and aligned enough.
        unsafe { future.write(make()) };
        Self { future, frame }
    }

    /// As [`Self::new`], and polls it. If that ends it, the frame is spare again.
    #[inline(always)]
    pub(crate) fn start<F>(spare: &mut Frame, make: impl FnOnce() -> F) -> Result<T, Self>
    where
        F: Future<Output = T> + 'static,
    {
        let mut task = Self::new(spare, make);
        let Poll::Ready(output) = task.poll() else {
            return Err(task);
        };
        *spare = task.into_frame();
        Ok(output)
    }

    #[inline(always)]
    pub(crate) fn poll(&mut self) -> Poll<T> {
        // SAFETY: the future stays in the frame, whose memory does not move, until it is dropped.
        let future = unsafe { Pin::new_unchecked(self.future.as_mut()) };
        future.poll(&mut Context::from_waker(Waker::noop()))
    }

    /// Drops its future.
    #[inline]
    pub(crate) fn into_frame(mut self) -> Frame {
        // The result outlives `self`, and so the future.
        std::mem::take(&mut self.frame)
    }
}

impl<T> Drop for Task<T> {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: the future is valid until now, and its memory is freed only afterwards.
        unsafe { self.future.drop_in_place() };
    }
}

#[cfg(test)]
mod tests {
    use std::rc::Rc;

    use super::*;

    #[test]
    fn a_future_is_dropped_once_and_its_frame_is_used_again() {
        let (mut spare, held) = (Frame::default(), Rc::new(7));
        let after = |mut polls: u32| {
            let held = held.clone();
            std::future::poll_fn(move |_| match polls.checked_sub(1) {
                Some(fewer) => {
                    polls = fewer;
                    Poll::Pending
                }
                None => Poll::Ready(*held),
            })
        };
        assert_eq!(Task::start(&mut spare, || after(0)).ok(), Some(7));
        let memory = spare.0.as_ptr();
        let mut task = Task::start(&mut spare, || after(2)).unwrap_err();
        assert_eq!((spare.0.capacity(), Rc::strong_count(&held)), (0, 2));
        assert_eq!([task.poll(), task.poll()], [Poll::Pending, Poll::Ready(7)]);
        spare = task.into_frame();
        assert_eq!((spare.0.as_ptr(), Rc::strong_count(&held)), (memory, 1));
        drop(Task::start(&mut spare, || after(1)));
        assert_eq!(Rc::strong_count(&held), 1);
    }
}
