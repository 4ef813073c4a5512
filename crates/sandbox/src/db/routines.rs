//! Lets SQLite call back for every cast and calculation, so that its own loose typing never touches a value.
//!
//! A plan registers closures and names them by number: `call(7, x, y)`, or `fold(7, x)` for an aggregate.

use std::sync::{Arc, Mutex};

use rusqlite::Connection;
use rusqlite::functions::{Aggregate, Context, FunctionFlags};

use crate::error::{Error, Result};
use crate::lock;
use crate::value::{COLLATIONS, Type, Value};

pub(crate) type Body = Box<dyn Fn(&[Value]) -> Result<Value> + Send + Sync>;

struct Routine {
    parameters: Vec<Type>,
    body: Body,
}

#[derive(Default)]
struct Registry {
    routines: Vec<Routine>,
    /// SQLite passes on only the text of an error, so the error itself waits here.
    failure: Option<Error>,
}

/// The closures of one session's current statement.
#[derive(Clone, Default)]
pub(super) struct Routines(Arc<Mutex<Registry>>);

impl Routines {
    pub(super) fn install(&self, sqlite: &Connection) -> Result<()> {
        let routines = self.clone();
        sqlite.create_scalar_function("call", -1, FunctionFlags::SQLITE_UTF8, move |call| routines.run(call, None))?;
        sqlite.create_aggregate_function("fold", 2, FunctionFlags::SQLITE_UTF8, self.clone())?;
        for (name, compare) in COLLATIONS {
            sqlite.create_collation(name, compare)?;
        }
        Ok(())
    }

    pub(super) fn add(&self, parameters: Vec<Type>, body: Body) -> usize {
        let routines = &mut lock(&self.0).routines;
        routines.push(Routine { parameters, body });
        routines.len() - 1
    }

    pub(super) fn clear(&self) {
        *lock(&self.0) = Registry::default();
    }

    /// The routine's failure that lies behind `error`, if one does.
    pub(super) fn explain(&self, error: Error) -> Error {
        lock(&self.0).failure.take().unwrap_or(error)
    }

    /// A fold's body gets its total so far as a last argument. A NULL argument leaves the result as it was.
    fn run(&self, call: &Context<'_>, total: Option<Value>) -> rusqlite::Result<Value> {
        let mut registry = lock(&self.0);
        let routine = &registry.routines[call.get::<u32>(0)? as usize];
        let arguments =
            routine.parameters.iter().zip(1..).map(|(&ty, index)| Value::from_stored(call.get_raw(index), ty));
        let result = arguments.collect::<Result<Vec<_>>>().and_then(|mut arguments| match total {
            _ if arguments.contains(&Value::Null) => Ok(total.unwrap_or(Value::Null)),
            Some(Value::Null) => Ok(arguments.swap_remove(0)),
            _ => {
                arguments.extend(total);
                (routine.body)(&arguments)
            }
        });
        result.map_err(|error| {
            registry.failure = Some(error);
            rusqlite::Error::UserFunctionError("a routine failed".into())
        })
    }
}

impl Aggregate<Value, Value> for Routines {
    fn init(&self, _: &mut Context<'_>) -> rusqlite::Result<Value> {
        Ok(Value::Null)
    }

    fn step(&self, call: &mut Context<'_>, total: &mut Value) -> rusqlite::Result<()> {
        *total = self.run(call, Some(std::mem::replace(total, Value::Null)))?;
        Ok(())
    }

    fn finalize(&self, _: &mut Context<'_>, total: Option<Value>) -> rusqlite::Result<Value> {
        Ok(total.unwrap_or(Value::Null))
    }
}
