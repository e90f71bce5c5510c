// Messages. The n-th send on a channel is for its n-th receive, whichever of them starts first.
#pragma once

#include "model.h"

enum kind { PLAIN, REPEATED, PARTITIONED };
enum mode { STANDARD, SYNCHRONOUS, BUFFERED, READY };

static struct channel {
    const struct communicator *on;
    int from, to;
    enum kind kind;
    int sends, receives;
} channels[STEPS];
static int channel_count;
/// For telling a sender that its receive is posted.
static MPI_Comm control;

static uint64_t message_name(const struct channel *channel, int serial) {
    return mix(mix(channel->on->name, (channel->from * MOST_RANKS + channel->to) * 3 + channel->kind), serial);
}

/// Only one sender uses a tag, so a wildcard for the source has one right answer. Partitioned
/// messages use the tags of plain ones, which they must never match.
static int tag_of(const struct channel *channel) { return 2 * channel->from + (channel->kind == REPEATED); }

/// Where a sender uses one tag, the same goes for that wildcard.
static bool has_one_tag(const struct communicator *on) { return on->name % 2; }

static int count_of(const struct channel *channel, uint64_t name) {
    return channel->kind == PARTITIONED ? 6 * (length(name) / 6 + 1) : length(name);
}

static void fill_message(struct operation *send) {
    for (int i = 0; i < send->count; i++) send->input[i] = word(send->name + send->run, i);
}

static void verify_message(const struct operation *receive, const MPI_Status *status) {
    int count;
    MPI_Get_count(status, MPI_UNSIGNED, &count);
    EXPECT(count == receive->count && status->MPI_SOURCE == receive->source && status->MPI_TAG == receive->tag);
    for (int i = 0; i < count; i++) EXPECT(receive->output[i] == word(receive->name + receive->run, i));
    EXPECT(receive->output[count] == 0);
}

static void send_on(struct channel *channel) {
    static __typeof__(MPI_Send) *const blocking[] = {MPI_Send, MPI_Ssend, MPI_Bsend, MPI_Rsend};
    static __typeof__(MPI_Isend) *const others[][4] = {{MPI_Isend, MPI_Issend, MPI_Ibsend, MPI_Irsend},
                                                      {MPI_Send_init, MPI_Ssend_init, MPI_Bsend_init, MPI_Rsend_init}};
    const struct communicator *on = channel->on;
    bool is_awaited = channel->receives > channel->sends;
    uint64_t name = message_name(channel, channel->sends++);
    enum mode mode = below(&common, is_awaited && channel->kind == PLAIN ? 4 : 3);
    if (mode == READY && channel->from != channel->to) {
        if (on->rank == channel->to) MPI_Send(NULL, 0, MPI_INT, on->members[channel->from], 0, control);
        if (on->rank == channel->from) MPI_Recv(NULL, 0, MPI_INT, on->members[channel->to], 0, control, MPI_STATUS_IGNORE);
    }
    if (on->rank != channel->from) return;
    int count = count_of(channel, name), to = channel->to, tag = tag_of(channel);
    struct operation *send = add_operation((struct operation){.name = name, .count = count, .fill = fill_message}, count, 0);
    if (channel->kind == PARTITIONED) {
        send->partitions = 1 + below(&own, 3);
        MPI_Psend_init(send->input, send->partitions, count / send->partitions, MPI_UNSIGNED, to, tag, on->handle,
                       MPI_INFO_NULL, &send->request);
    } else if (channel->kind == PLAIN && (is_awaited || mode == BUFFERED) && below(&own, 2)) {
        blocking[mode](send->input, count, MPI_UNSIGNED, to, tag, on->handle);
        memset(send->input, 0, count * sizeof(unsigned));
    } else {
        others[channel->kind == REPEATED][mode](send->input, count, MPI_UNSIGNED, to, tag, on->handle, &send->request);
    }
    if (channel->kind != PLAIN) start(send);
}

static void receive_on(struct channel *channel) {
    const struct communicator *on = channel->on;
    bool is_sent = channel->sends > channel->receives;
    uint64_t name = message_name(channel, channel->receives++);
    if (on->rank != channel->to) return;
    int count = count_of(channel, name), from = channel->from, tag = tag_of(channel);
    struct operation *receive = add_operation(
        (struct operation){.name = name, .count = count, .source = from, .tag = tag, .verify = verify_message}, 0, count);
    if (channel->kind == PARTITIONED) {
        int partitions = 1 + below(&own, 3);
        MPI_Precv_init(receive->output, partitions, count / partitions, MPI_UNSIGNED, from, tag, on->handle,
                       MPI_INFO_NULL, &receive->request);
        return start(receive);
    }
    int wildcard = below(&own, 4);
    if (wildcard == 0) from = MPI_ANY_SOURCE;
    if (wildcard == 1 && has_one_tag(on)) tag = MPI_ANY_TAG;
    if (channel->kind == REPEATED) {
        MPI_Recv_init(receive->output, count + 1, MPI_UNSIGNED, from, tag, on->handle, &receive->request);
        return start(receive);
    }
    MPI_Status status;
    MPI_Message message;
    switch (is_sent ? below(&own, 3) : 0) {
    case 0: MPI_Irecv(receive->output, count + 1, MPI_UNSIGNED, from, tag, on->handle, &receive->request); break;
    case 1:
        MPI_Mprobe(from, tag, on->handle, &message, MPI_STATUS_IGNORE);
        MPI_Imrecv(receive->output, count + 1, MPI_UNSIGNED, &message, &receive->request);
        break;
    default:
        MPI_Recv(receive->output, count + 1, MPI_UNSIGNED, from, tag, on->handle, &status);
        verify_message(receive, &status);
    }
}

/// Starts one end of a message. Most are among the first members, so that channels resemble each other.
static void message_step(const struct communicator *on) {
    int span = below(&common, 4) && on->size > 2 ? 2 : on->size;
    int from = below(&common, span), to = below(&common, span);
    enum kind kind = below(&common, 3);
    if (kind == REPEATED && has_one_tag(on)) kind = PLAIN;
    struct channel *channel = channels;
    while (channel < channels + channel_count
           && !(channel->on == on && channel->from == from && channel->to == to && channel->kind == kind))
        channel++;
    if (channel == channels + channel_count) channels[channel_count++] = (struct channel){on, from, to, kind, 0, 0};
    below(&common, 2) ? send_on(channel) : receive_on(channel);
}

static void start_missing_ends(void) {
    while (channel_count > 0) {
        struct channel *channel = &channels[below(&common, channel_count)];
        while (channel->sends < channel->receives) send_on(channel);
        while (channel->receives < channel->sends) receive_on(channel);
        *channel = channels[--channel_count];
    }
}
