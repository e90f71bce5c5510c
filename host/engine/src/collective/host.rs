//! A collective's wait for work that the host does, during which its rank serves its mailbox.

use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};

use wasmpi_marshal::Representation;

use super::call::{Call, Stage};
use crate::error::Result;
use crate::transport::{Endpoint, Envelope};

/// Wakes a collective by the packet that it then waits for.
struct Alarm(&'static Endpoint, Envelope);

impl Wake for Alarm {
    fn wake(self: Arc<Self>) {
        self.0.post(self.1, None);
    }
}

impl Call {
    /// `work` must wake it exactly once each time that it is pending.
    pub(crate) async fn attend<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        let envelope = self.envelope(Stage::Reply, Representation::WASM32);
        let endpoint = self.communicator.process.port.endpoint;
        let waker = Waker::from(Arc::new(Alarm(endpoint, envelope)));
        let mut work = std::pin::pin!(work);
        loop {
            if let Poll::Ready(outcome) = work.as_mut().poll(&mut Context::from_waker(&waker)) {
                return Ok(outcome);
            }
            self.receive_from(Stage::Reply, self.communicator.me)
                .await?;
        }
    }
}
