/* The host rule of lib/spread/change.h, and the way back: whenever they come, each sender's messages
 * are received in their order, and no receive misses its message.
 *
 * Two near senders send with one tag. The program has ordered the first one's sends, though they may
 * be those of several threads. The receiver posts for that sender or for MPI_ANY_SOURCE, and another
 * of its threads tries the way back at any moment. The MPI library matches by itself, late.
 *
 * Faults that spin must find: NO_FENCES, NO_LEFTOVERS, NO_ADOPTION, NO_HOLDS, NO_TALLY, NO_CLOSING,
 * NO_SECOND_FENCES.
 */
#ifndef MESSAGES
#define MESSAGES 2 /* of sender 0; sender 1 has one */
#endif
#ifndef RETURNS
#define RETURNS 1
#endif
#define CALLS (MESSAGES + 1)
#define ANY 2
#define FENCE 9

mtype = { HOME, HOST, FROZEN };

/* Messages are their numbers, and receives are their sources. */
chan ring[2] = [MESSAGES + 3] of { byte };
chan unexpected[2] = [MESSAGES] of { byte };
chan in_host[2] = [MESSAGES] of { byte };
chan posted = [CALLS] of { byte };
chan moved = [CALLS] of { byte };
chan posted_in_host = [CALLS] of { byte };

mtype incoming = HOME, outgoing[2] = HOME;
bool changing, closed[2];
byte fences, holds, sent[2], received[2], next[2];

hidden byte item;

inline deliver(sender, message) {
    assert(message == next[sender]);
    next[sender]++
}

/* With a hold. */
inline receive_by_host(source) {
    if
#ifndef NO_LEFTOVERS
    :: len(unexpected[0]) > 0 -> unexpected[0] ? item; deliver(0, item); holds--
    :: source == ANY && len(unexpected[1]) > 0 -> unexpected[1] ? item; deliver(1, item); holds--
#endif
    :: else -> posted_in_host ! source
    fi
}

proctype sender(byte me, count) {
    byte message;

    do
    :: message == count -> break
    :: atomic { message < count && outgoing[me] == HOME -> ring[me] ! message; message++ }
    :: message < count && outgoing[me] == HOST ->
        if
        :: atomic { !closed[me] -> sent[me]++ }
            in_host[me] ! message;
            message++
        :: closed[me]
        fi
    od
}

active [2] proctype poll() {
end:
    do
    :: atomic {
        len(ring[_pid]) > 0 -> ring[_pid] ? item;
        if
        :: item == FENCE -> fences--
        :: item != FENCE && _pid == 0 && len(posted) > 0 -> posted ? _; deliver(0, item)
        :: else -> unexpected[_pid] ! item
        fi
    }
    od
}

/* A message takes the oldest receive that fits it. */
active proctype host() {
end:
    do
    :: atomic {
        len(in_host[0]) > 0 && len(posted_in_host) > 0 ->
        in_host[0] ? item; posted_in_host ? _; deliver(0, item); received[0]++; holds--
    }
    :: atomic {
        len(in_host[1]) > 0 && posted_in_host ?? [ANY] ->
        in_host[1] ? item; posted_in_host ?? ANY; deliver(1, item); received[1]++; holds--
    }
    od
}

inline follow_to_host(member, fenced) {
    atomic {
        outgoing[member] = HOST;
        if
        :: fenced -> fences++; ring[member] ! FENCE
        :: else
        fi
    }
    closed[member] = false
}

inline announce_host(fenced) {
    follow_to_host(0, fenced);
    follow_to_host(1, fenced);
    fences == 0
}

#ifdef NO_FENCES
#define FIRST_FENCES false
#else
#define FIRST_FENCES true
#endif
#ifdef NO_SECOND_FENCES
#define SECOND_FENCES false
#else
#define SECOND_FENCES true
#endif

inline change_to_host() {
    atomic {
        incoming = FROZEN;
#ifndef NO_ADOPTION
        do
        :: len(posted) > 0 -> posted ? item; moved ! item
        :: else -> break
        od
#endif
    }
    announce_host(FIRST_FENCES);
    do
    :: atomic { len(moved) > 0 -> moved ? _; holds++; receive_by_host(0) }
    :: else -> break
    od;
    incoming = HOST
}

inline follow_home(member) {
    atomic {
        if
#ifndef NO_TALLY
        :: sent[member] != received[member] -> refused = true
#endif
        :: else -> agrees = true;
#ifndef NO_CLOSING
            closed[member] = true
#endif
        fi
    }
    if
    :: agrees -> outgoing[member] = HOME; agrees = false
    :: else
    fi
}

active proctype way_back() {
    byte tries;
    bool refused, agrees;

end:
    do
    :: atomic { tries < RETURNS && !changing && incoming == HOST -> changing = true; incoming = FROZEN }
        tries++;
        if
#ifndef NO_HOLDS
        :: holds > 0 -> incoming = HOST
#endif
        :: else ->
            follow_home(0);
            follow_home(1);
            if
            :: refused -> announce_host(SECOND_FENCES); incoming = HOST
            :: else -> incoming = HOME
            fi
        fi;
        changing = false;
        refused = false
    od
}

active proctype receiver() {
    byte calls, source;

    atomic { run sender(0, MESSAGES); run sender(1, 1) }
    for (calls : 1 .. CALLS) {
        if
        :: source = 0
        :: source = ANY
        fi;
        do
        :: atomic { incoming == HOST -> holds++; receive_by_host(source); break }
        :: atomic {
            incoming == HOME && source != ANY ->
            if
            :: len(unexpected[0]) > 0 -> unexpected[0] ? item; deliver(0, item)
            :: else -> posted ! source
            fi;
            break
        }
        :: atomic { incoming == HOME && source == ANY && !changing -> changing = true }
            change_to_host();
            changing = false
        od
    }

    /* Once all is still, no receive waits while a message for it does. */
    timeout;
    assert(len(posted) + len(posted_in_host) == 0 || next[0] == MESSAGES);
    assert(!(posted_in_host ?? [ANY]) || next[1] == 1)
}
