//! A thread that is waited for when its owner goes, so that no write is cut short by an exit.

use std::thread::JoinHandle;

pub struct Background<T>(Option<JoinHandle<T>>);

impl<T: Send + 'static> Background<T> {
    pub fn start(work: impl FnOnce() -> T + Send + 'static) -> Self {
        Self(Some(std::thread::spawn(work)))
    }
}

impl<T> Background<T> {
    /// Nothing has been started, or its result has been taken.
    pub fn is_idle(&self) -> bool {
        self.0.is_none()
    }

    pub fn is_running(&self) -> bool {
        self.0.as_ref().is_some_and(|thread| !thread.is_finished())
    }

    /// Its result is ready to be taken.
    pub fn has_ended(&self) -> bool {
        self.0.as_ref().is_some_and(JoinHandle::is_finished)
    }

    /// `None` if idle, or after a panic, which has already been reported.
    pub fn wait(&mut self) -> Option<T> {
        self.0.take()?.join().ok()
    }
}

impl<T> Default for Background<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T> Drop for Background<T> {
    fn drop(&mut self) {
        self.wait();
    }
}
