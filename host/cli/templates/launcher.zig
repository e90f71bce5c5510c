//! The native part of a linked program: hands its own path and arguments to a shell line, which
//! starts wasmpi. It is in Zig because that compiler can make a program for any host with no C library.

const std = @import("std");
const linux = std.os.linux;

pub const panic = std.debug.no_panic;
pub const std_options: std.Options = .{ .signal_stack_size = null };

const shell_line = @extern([*:0]const u8, .{ .name = "wasmpi_shell_line" });
const cannot_run = 127;

pub fn main(init: std.process.Init.Minimal) u8 {
    const given = init.args.vector[@min(1, init.args.vector.len)..];
    const shell = [_][*:0]const u8{ "sh", "-c", shell_line, @ptrFromInt(linux.getauxval(std.elf.AT.EXECFN)) };
    const words = std.heap.page_allocator.allocSentinel(?[*:0]const u8, shell.len + given.len, null) catch
        return cannot_run;
    for (words, 0..) |*word, index| word.* = if (index < shell.len) shell[index] else given[index - shell.len];
    _ = linux.execve("/bin/sh", words, init.environ.block.slice);
    return cannot_run;
}
