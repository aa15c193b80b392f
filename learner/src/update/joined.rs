//! A thread that is waited for when its owner goes. One that is still inside libtorch when the
//! process exits can crash it, as libtorch's globals are destroyed.

use std::thread::JoinHandle;

pub struct Joined(Option<JoinHandle<()>>);

impl From<JoinHandle<()>> for Joined {
    fn from(thread: JoinHandle<()>) -> Self {
        Self(Some(thread))
    }
}

impl Drop for Joined {
    fn drop(&mut self) {
        // A panic there has already been reported.
        let _ = self.0.take().map(JoinHandle::join);
    }
}
