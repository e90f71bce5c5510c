//! The job, sessions, staging and upcalls.

use wasmpi_engine::events::Call;
use wasmpi_engine::{Identity, Upcall};
use wasmtime::WasmBacktrace;

use super::interface;
use super::wait::give_way;
use super::wit::{job, upcalls};
use crate::guest::Stop;
use crate::job::Cause;
use crate::scheduler;

interface! {
    job {
        plain identify(mpi) -> job::Identity = {
            let Identity { rank, size, application, processor } = mpi.identify();
            job::Identity { rank, size, application, processor }
        };
        plain last_error(mpi) -> String = mpi.last_error();
    } {
        async fn now(mut caller) -> wasmtime::Result<f64> {
            let guest = caller.get();
            if scheduler::spend() {
                give_way(guest).await?;
            }
            Ok(guest.job.now())
        }

        fn charge_time(mut caller, seconds: f64) -> wasmtime::Result<bool> {
            let guest = &*caller.get();
            let simulator = guest.job.simulator.as_ref();
            Ok(simulator.inspect(|simulator| simulator.charge(guest, seconds)).is_some())
        }

        fn abort(_, code: i32) -> wasmtime::Result<()> {
            Err(Stop::Abort { code }.into())
        }

        fn fail(_, class: u32, call: String, cause: String) -> wasmtime::Result<()> {
            Err(Stop::Fatal { class, call, cause }.into())
        }

        fn note_throw(mut caller) -> wasmtime::Result<()> {
            caller.get().thrown_at = Some(Box::new(WasmBacktrace::capture(&caller.store)));
            Ok(())
        }

        fn mirror_site(mut caller, address: i64) -> wasmtime::Result<()> {
            caller.get().site_mirror = Some(address.cast_unsigned());
            Ok(())
        }

        fn resource_size(mut caller, name: String) -> wasmtime::Result<u64> {
            Ok(caller.get().program.resources.size(&name))
        }

        fn read_resource(mut caller, name: String, offset: u64, length: u32) -> wasmtime::Result<Vec<u8>> {
            let guest = caller.get();
            let length = guest.most_bytes_by_value.min(length as usize) as u64;
            let read = guest.program.resources.read(&name, offset, length);
            read.map_err(|error| wasmtime::format_err!("its program's file can no longer be read: {error}"))
        }

        fn fail_on_throw(mut caller) -> wasmtime::Result<()> {
            let what = "it threw an exception that nothing caught".to_owned();
            let error = wasmtime::Error::from(Cause::Trap { what, help: None });
            Err(match caller.get().thrown_at.take() {
                // Wasmtime adds no backtrace to an error that has one.
                Some(backtrace) => error.context(*backtrace),
                None => error,
            })
        }
    }
}

interface! {
    sessions {
        local open(mpi, info: Vec<(String, String)>) -> u32 = mpi.open_session(&info) => Call::Make;
        local open_world(mpi) -> u32 = mpi.open_world() => Call::Make;
        waits close(mpi, session: u32) = mpi.close_session(session) => Call::Close;
        local process_sets(mpi, session: u32) -> Vec<String> = mpi.process_sets(session);
        local process_set_group(mpi, session: u32, name: String) -> u32 = mpi.process_set_group(session, &name) => Call::Make;
        waits publish(mpi, session: u32, name: String, members: u32) = mpi.publish(session, name, members);
    }
}

interface! {
    staging {
        local stage(mpi, data: Vec<u8>, size: u64) -> i64 = mpi.stage(data, size);
        local write(mpi, address: i64, data: Vec<u8>) -> () = mpi.write_staged(address, &data);
        local read(mpi, address: i64, size: u64) -> Vec<u8> = mpi.read_staged(address, size);
        local release(mpi, address: i64) -> () = mpi.release_staged(address);
    }
}

interface! {
    upcalls {
        plain next(mpi) -> Option<upcalls::Upcall> = mpi.next_upcall().map(Into::into);
        local answer(mpi, value: i64) -> () = mpi.answer_upcall(value);
    }
}

impl From<Upcall> for upcalls::Upcall {
    fn from(upcall: Upcall) -> Self {
        match upcall {
            Upcall::Allocate { size, token } => Self::Allocate(upcalls::Allocation { size, token }),
            Upcall::Release { address } => Self::Release(address),
            Upcall::Apply {
                operator,
                input,
                inout,
                count,
                datatype,
            } => Self::Apply(upcalls::Application {
                operator,
                input,
                inout,
                count,
                datatype,
            }),
            Upcall::Deliver {
                token,
                source,
                address,
                count,
            } => Self::Deliver(upcalls::Delivery {
                token,
                source,
                address,
                count,
            }),
        }
    }
}
