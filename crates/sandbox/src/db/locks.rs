//! Table locks, held until a transaction ends.

use std::sync::{Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::catalog::Relation;
use crate::error::{Error, Result};
use crate::interrupt::{Interrupt, POLL};
use crate::lock;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Lock {
    /// Waits for an exclusive lock to go, and is not held.
    Read,
    /// Shared by any number of writers.
    Insert,
    /// For checking an enforced key: one session at a time, beside any inserts.
    Validate,
    Exclusive,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Claim {
    session: u32,
    table: u64,
    lock: Lock,
}

impl Claim {
    fn blocks(self, other: Self) -> bool {
        let clash = matches!(
            (self.lock, other.lock),
            (Lock::Exclusive, _) | (_, Lock::Exclusive) | (Lock::Validate, Lock::Validate)
        );
        clash && self.table == other.table && self.session != other.session
    }
}

#[derive(Default)]
struct Claims {
    held: Vec<Claim>,
    waiting: Vec<Claim>,
}

impl Claims {
    fn blockers(&self, claim: Claim) -> impl Iterator<Item = u32> {
        self.held.iter().filter(move |held| held.blocks(claim)).map(|held| held.session)
    }

    /// Whether a chain of waiting sessions leads from `claim` back to its own.
    fn would_deadlock(&self, claim: Claim) -> bool {
        let mut to_visit: Vec<u32> = self.blockers(claim).collect();
        let mut waiting = self.waiting.clone();
        while let Some(session) = to_visit.pop() {
            if session == claim.session {
                return true;
            }
            to_visit
                .extend(waiting.extract_if(.., |wait| wait.session == session).flat_map(|wait| self.blockers(wait)));
        }
        false
    }
}

pub(super) struct Locks {
    claims: Mutex<Claims>,
    released: Condvar,
    timeout: Duration,
}

impl Locks {
    pub(super) fn new(timeout: Duration) -> Self {
        Self { claims: Mutex::default(), released: Condvar::new(), timeout }
    }

    pub(super) fn acquire(&self, session: u32, table: &Relation, wanted: Lock, interrupt: &Interrupt) -> Result<()> {
        let claim = Claim { session, table: table.id, lock: wanted };
        let name = || format!("{}.{}", table.schema, table.name);
        let start = Instant::now();
        let mut claims = lock(&self.claims);
        while claims.blockers(claim).next().is_some() {
            interrupt.check()?;
            if claims.would_deadlock(claim) {
                return Err(Error::Deadlock(name()));
            }
            if start.elapsed() >= self.timeout {
                return Err(Error::LockTimeout(name()));
            }
            claims.waiting.push(claim);
            claims = self.released.wait_timeout(claims, POLL).unwrap_or_else(PoisonError::into_inner).0;
            claims.waiting.retain(|waiting| *waiting != claim);
        }
        if wanted != Lock::Read && !claims.held.contains(&claim) {
            claims.held.push(claim);
        }
        Ok(())
    }

    pub(super) fn release(&self, session: u32) {
        lock(&self.claims).held.retain(|held| held.session != session);
        self.released.notify_all();
    }
}
