//! Programs that must not compile. Each line marked `// error:` must draw an error with that text,
//! and no other line may draw one.

use std::{mem, rc::Rc};

use wasmpi_sdk::*;

fn a_pending_receive_cannot_borrow(world: &Communicator) -> Result<()> {
    let mut data = [0; 4];
    let request = world.nonblocking().receive(&mut data, 0, 0); // error: cannot own
    mem::forget(request);
    Ok(())
}

fn a_pending_send_cannot_borrow(world: &Communicator) -> Result<()> {
    let data = vec![0; 4];
    mem::forget(world.nonblocking().send(&data, 0, 0)); // error: does not live long enough
    Ok(())
}

fn a_pending_view_cannot_borrow(world: &Communicator, data: &mut [i32]) {
    let view = View::range(data, 0..1);
    mem::forget(world.persistent().receive(view, 0, 0)); // error: cannot own
}

fn a_pending_buffer_cannot_be_used(world: &Communicator) -> Result<i32> {
    let data = vec![0; 4];
    let _request = world.nonblocking().receive(data, 0, 0)?;
    Ok(data[0]) // error: moved value
}

fn a_shared_buffer_cannot_be_received_into(world: &Communicator, data: Rc<[i32]>) {
    let _ = world.nonblocking().receive(data, 0, 0); // error: can be written
}

fn a_constant_cannot_be_received_into(world: &Communicator) {
    let _ = world.receive(&[0; 4], 0, 0); // error: can be written
}

fn a_pending_operator_cannot_borrow(world: &Communicator) {
    let bias = 1;
    let add = |a: i32, b: i32| a + b + bias; // error: may outlive
    mem::forget(world.nonblocking().all_reduce(vec![0], vec![0], add));
}

fn a_pending_sink_cannot_borrow(world: &Communicator) {
    let mut total = 0;
    let add = Each::new(|_, items: &[i32]| total += items[0]); // error: may outlive
    mem::forget(world.nonblocking().all_gather_dynamic(vec![0], add));
}

fn a_delivered_block_cannot_be_kept(world: &Communicator) {
    let mut kept = Vec::new();
    let keep = Each::new(|_, items: &[i32]| kept.push(items)); // error: escapes
    let _ = world.all_gather_dynamic(&0, keep);
}

fn persistent_buffers_cannot_be_held_during_a_run(world: &Communicator) -> Result<i32> {
    let mut receive = world.persistent().receive(vec![0], 0, 0)?;
    let items = receive.buffers()?;
    receive.start()?; // error: more than once
    Ok(items[0])
}

fn persistent_buffers_cannot_be_moved(world: &Communicator) -> Result<()> {
    let mut receive = world.persistent().receive(vec![0], 0, 0)?;
    receive.buffers()?.push(1); // error: no method named `push`
    Ok(())
}

fn a_partition_cannot_be_held_into_the_next_run(
    receive: &mut PartitionedReceive<i32>,
) -> Result<i32> {
    let items = receive.arrived(0)?.unwrap();
    receive.start()?; // error: also borrowed
    Ok(items[0])
}

fn buffers_cannot_overlap(world: &Communicator, data: &mut [i32]) {
    let _ = world.all_reduce(&*data, &mut *data, op::Sum); // error: also borrowed
}

fn an_access_cannot_outlive_its_buffer(window: &Window<i32>) -> Result<()> {
    window.fence(|epoch| {
        let mut item = 0;
        epoch.get(&mut item, 0, 0) // error: does not live long enough
    })
}

fn a_buffer_cannot_be_read_before_its_epoch_ends(window: &Window<i32>) -> Result<i32> {
    let mut item = 0;
    window.fence(|epoch| {
        epoch.get(&mut item, 0, 0)?;
        Ok(item) // error: mutably borrowed
    })
}

fn a_buffer_cannot_be_changed_before_its_epoch_ends(window: &Window<i32>) -> Result<()> {
    let mut item = 0;
    window.lock_all(|epoch| {
        epoch.put(&item, 0, 0)?;
        item = 1; // error: borrowed
        Ok(())
    })
}

fn an_access_cannot_drop_its_buffer(window: &Window<i32>) -> Result<()> {
    window.fence(|epoch| epoch.put(vec![0], 0, 0)) // error: cannot borrow
}

fn an_epoch_cannot_be_kept(window: &Window<i32>) {
    let _ = window.fence(|epoch| Ok(epoch)); // error: lifetime may not live long enough
}

fn only_data_is_received_in_place(world: &Communicator) {
    let _ = world.receive_value::<bool>(0, 0); // error: `bool` cannot be sent or received in place
    let _ = world.receive_vec::<char>(0, 0); // error: `char` cannot be sent or received in place
    let _ = world.receive(&mut [true], 0, 0); // error: bool
    let _ = world.receive(&mut [&1], 0, 0); // error: {integer}
    let _ = world.receive(&mut String::new(), 0, 0); // error: String
}

#[derive(Clone, Copy, Data)] // error: a field of type `bool` cannot be received in place
struct Flagged(bool);

#[derive(Clone, Copy, Data)] // error: cannot be received in place
struct Pointing([&'static u8; 2]);

#[derive(Clone, Copy, Data)]
#[rustfmt::skip]
enum Choice { Yes } // error: only a struct with fields

struct Inline([u8; 4]);

#[rustfmt::skip]
impl Owned for Inline { // error: Sealed
    type Contents<'a> = ();
    fn contents(&mut self) {}
}

fn types_and_operators_must_agree(world: &Communicator) {
    let _ = world.all_gather(&1.0_f64, &mut [0_i32; 4]); // error: type mismatch
    let _ = world.all_reduce_value(1.0_f64, op::BitOr); // error: cannot combine
}

fn wildcards_have_their_places(world: &Communicator) {
    let _ = world.send(&1, Any, 0); // error: Destination
    let _ = world.broadcast(&mut 1, Any); // error: Root
}

fn some_operations_are_never_persistent(world: &Communicator) {
    let _ = world.persistent().duplicate(); // error: no persistent form
}

fn a_rank_is_one_thread(world: Communicator) {
    std::thread::spawn(move || world.barrier().is_ok()); // error: cannot be sent between threads
}

fn main() {}
