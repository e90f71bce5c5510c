//! Parallel I/O.

use wasmpi_engine::events::Call;
use wasmpi_engine::{self as engine, Direction, FileAccess};

use super::interface;
use super::wit::files::{Position, Representation, Whence};
use super::wit::types::{Buffer, Mode};

interface! {
    files {
        locates open(guest, communicator: u32, name: Vec<u8>, access_mode: u32) =
            guest.mpi.open_file(communicator, guest.wasi.locate(&name), access_mode);
        waits close(mpi, file: u32, mode: Mode) = mpi.close_file(file, mode.into());
        locates delete(guest, name: Vec<u8>) = guest.mpi.delete_file(guest.wasi.locate(&name));
        local members(mpi, file: u32) -> u32 = mpi.file_group(file) => Call::Make;

        waits size(mpi, file: u32) = mpi.file_size(file);
        waits set_size(mpi, file: u32, size: i64) = mpi.resize_file(file, size, false);
        waits preallocate(mpi, file: u32, size: i64) = mpi.resize_file(file, size, true);
        waits sync(mpi, file: u32) = mpi.sync_file(file);
        waits set_atomic(mpi, file: u32, atomic: bool) = mpi.set_atomic(file, atomic);
        waits set_view(mpi, file: u32, displacement: Option<i64>, etype: u32, filetype: u32, representation: Representation) =
            mpi.set_view(file, displacement, (etype, filetype), representation.into());

        waits read(mpi, file: u32, position: Position, data: Buffer, collective: bool, mode: Mode) =
            mpi.access_file(access(Direction::Read, file, position, data, collective), mode.into());
        waits write(mpi, file: u32, position: Position, data: Buffer, collective: bool, mode: Mode) =
            mpi.access_file(access(Direction::Write, file, position, data, collective), mode.into());

        waits seek(mpi, file: u32, offset: i64, whence: Whence) = mpi.seek(file, offset, whence.into());
        waits seek_shared(mpi, file: u32, offset: i64, whence: Whence) = mpi.seek_shared(file, offset, whence.into());
        waits shared_position(mpi, file: u32) = mpi.shared_position(file);
        local byte_offset(mpi, file: u32, offset: i64) -> i64 = mpi.byte_offset(file, offset);
    }
}

fn access(
    direction: Direction,
    file: u32,
    position: Position,
    data: Buffer,
    is_collective: bool,
) -> FileAccess {
    FileAccess {
        direction,
        file,
        position: match position {
            Position::At(offset) => engine::Position::Explicit(offset),
            Position::Individual => engine::Position::Individual,
            Position::Shared => engine::Position::Shared,
        },
        data: data.into(),
        is_collective,
    }
}

super::same_cases!(Representation => engine::DataRepresentation: Native, Internal, External32);
super::same_cases!(Whence => engine::Whence: Start, Current, End);
