//! Loaded into flang, this adds the path of each file that it opens for reading to the file that
//! WASMPI_OPENED names. It is in Zig because that compiler needs no header of the host's C library.

const std = @import("std");
const linux = std.os.linux;

pub const panic = std.debug.no_panic;

extern fn getenv(name: [*:0]const u8) ?[*:0]const u8;
extern fn openat(folder: c_int, path: [*:0]const u8, flags: linux.O, ...) c_int;

export fn open(path: [*:0]const u8, flags: linux.O, mode: c_uint) c_int {
    const file = openat(linux.AT.FDCWD, path, flags, mode);
    // What cannot be noted must not be read.
    if (file >= 0 and flags.ACCMODE == .RDONLY and !note(path)) linux.exit_group(1);
    return file;
}

export fn open64(path: [*:0]const u8, flags: linux.O, mode: c_uint) c_int {
    return open(path, flags, mode);
}

fn note(path: [*:0]const u8) bool {
    const adding: linux.O = .{ .ACCMODE = .WRONLY, .CREAT = true, .APPEND = true };
    const log = openat(linux.AT.FDCWD, getenv("WASMPI_OPENED") orelse return false, adding, @as(c_uint, 0o600));
    if (log < 0) return false;
    defer _ = linux.close(log);
    const length = std.mem.len(path) + 1;
    return linux.write(log, path, length) == length;
}
