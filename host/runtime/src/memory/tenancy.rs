//! Tells when a spawned rank's memory is gone, which may be long after the rank: another rank may
//! still receive from it, or have it in a window.

use std::future::poll_fn;
use std::sync::{Arc, OnceLock};
use std::task::{Poll, Waker};

/// The memory holds one of these until it is unmapped.
#[derive(Default)]
pub(crate) struct Tenancy(OnceLock<Waker>);

impl Tenancy {
    /// Returns once nothing else holds it.
    pub(crate) async fn end(self: Arc<Self>) {
        let (others, mut own) = (Arc::downgrade(&self), Some(self));
        poll_fn(|context| {
            if let Some(own) = own.take() {
                own.0.get_or_init(|| context.waker().clone());
            }
            match others.strong_count() {
                0 => Poll::Ready(()),
                _ => Poll::Pending,
            }
        })
        .await;
    }
}

impl Drop for Tenancy {
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(Waker::wake);
    }
}
