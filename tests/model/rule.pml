/* The change of rule in lib/spread/change.h: whenever it comes, MPI's order of matching holds, a
 * cancel wins or loses but not both, and no receive misses its message.
 *
 * One sender, whose threads the program has ordered, sends messages with tag 0 or 1. One of them may
 * be an RTS, which it cancels. The receiver posts, probes and cancels, with or without MPI_ANY_TAG.
 * Under the wide rule the tag is the endpoint, and home is endpoint 0. What an endpoint's lock
 * guards is one step here; lock.pml checks that lock, and ring.pml the rings.
 *
 * Faults that spin must find: NO_FENCES, NO_NUMBERS, NO_LOW_NUMBERS, OLD_BEHIND_NEW,
 * NO_SENDER_CHECK, NO_RECEIVER_CHECK, PROBE_WHILE_FROZEN, NO_LOANS, CANCEL_WHILE_MOVING.
 */
#ifndef MESSAGES
#define MESSAGES 2
#endif
#ifndef CALLS
#define CALLS 2
#endif
#ifndef WIDENINGS
#define WIDENINGS 1
#endif

#define ANY 2
#define NONE 255
#define FIRST_NUMBER 10
#define FENCE 20
#define CANCEL 30 /* plus the message */
#define ROOM (MESSAGES + 2)

#define ENDPOINT(rule, key) ((rule == WIDE) * key)
#define FITS(wanted, message) (wanted == ANY || wanted == tag[message])

mtype = { HOME, WIDE, FROZEN, PENDING, MOVING, MATCHED, CANCELLED };

/* The queues. */
#define RING(endpoint) (endpoint)
#define UNEXPECTED(endpoint) (2 + (endpoint))
#define POSTED(endpoint) (4 + (endpoint))
#define MOVED 6 /* messages */
#define HELD 7  /* receives */
#define ITEM(queue, at) items[(queue) * ROOM + (at)]

byte lengths[8], items[8 * ROOM];
mtype outgoing = HOME, incoming = HOME, notice;
bool changing;
byte fences; /* sent, and not yet read */

byte tag[MESSAGES], number[MESSAGES];
bool lent[MESSAGES];
mtype message_state[MESSAGES];
byte rts = NONE, rts_endpoint;

byte wanted[CALLS], posted_at[CALLS];
mtype receive_state[CALLS];

hidden byte i, k, place, found, other;

inline push(queue, item) {
    ITEM(queue, lengths[queue]) = item;
    lengths[queue]++
}

inline remove_at(queue, at) {
    for (k : at .. ROOM - 2) {
        ITEM(queue, k) = ITEM(queue, k + 1)
    }
    ITEM(queue, ROOM - 1) = 0;
    lengths[queue]--
}

inline insert_at(queue, at, item) {
    k = lengths[queue];
    do
    :: k > at -> ITEM(queue, k) = ITEM(queue, k - 1); k--
    :: else -> break
    od;
    ITEM(queue, at) = item;
    lengths[queue]++
}

/* Sets `place` to that of the first item for which the condition holds, or to NONE. */
#define FIND(queue, condition) \
    place = 0; \
    do \
    :: place < lengths[queue] && !(condition) -> place++ \
    :: else -> break \
    od; \
    place = (place < lengths[queue] -> place : NONE)

/* What MPI promises of a receive or probe that meets a message. */
inline check_order(pattern, message, before) {
    assert(message_state[message] == PENDING);
    for (other : 0 .. MESSAGES - 1) {
        assert(!(other < message && message_state[other] == PENDING && FITS(pattern, other)))
    }
    for (other : 0 .. CALLS - 1) {
        assert(!(other < before && FITS(wanted[other], message) &&
                 (receive_state[other] == PENDING || receive_state[other] == MOVING)))
    }
}

inline match(receive, message) {
    check_order(wanted[receive], message, receive);
    receive_state[receive] = MATCHED;
    message_state[message] = MATCHED
}

inline search(at, pattern) {
    FIND(UNEXPECTED(at), FITS(pattern, ITEM(UNEXPECTED(at), place)) &&
                         message_state[ITEM(UNEXPECTED(at), place)] != CANCELLED)
}

inline post(receive, at) {
    search(at, wanted[receive]);
    if
    :: place != NONE ->
        found = ITEM(UNEXPECTED(at), place);
        remove_at(UNEXPECTED(at), place);
        match(receive, found)
    :: else ->
        receive_state[receive] = PENDING;
        posted_at[receive] = at;
        push(POSTED(at), receive)
    fi
}

inline cancel_rts(at, message) {
    FIND(UNEXPECTED(at), ITEM(UNEXPECTED(at), place) == message);
    if
#ifndef NO_LOANS
    :: lent[message] && message_state[message] == PENDING -> message_state[message] = CANCELLED
#endif
    :: !lent[message] && place != NONE ->
        remove_at(UNEXPECTED(at), place);
        message_state[message] = CANCELLED
    :: else -> assert(message_state[message] == MATCHED)
    fi
}

/* Any thread may poll at any time. */
active [2] proctype poll() {
end:
    do
    :: d_step {
        lengths[RING(_pid)] > 0;
        found = ITEM(RING(_pid), 0);
        remove_at(RING(_pid), 0);
        if
        :: found == FENCE -> fences--
        :: found >= CANCEL -> found = found - CANCEL; cancel_rts(_pid, found)
        :: else ->
            FIND(POSTED(_pid), FITS(wanted[ITEM(POSTED(_pid), place)], found));
            if
            :: place == NONE -> push(UNEXPECTED(_pid), found)
            :: else -> i = ITEM(POSTED(_pid), place); remove_at(POSTED(_pid), place); match(i, found)
            fi
        fi
    }
    od
}

active proctype sender() {
    byte message;
    mtype rule;

    for (message : 0 .. MESSAGES - 1) {
        if
        :: tag[message] = 0
        :: tag[message] = 1
        fi;
route:
        rule = outgoing;
        atomic {
#ifndef NO_SENDER_CHECK
            if
            :: rule != outgoing -> goto route
            :: else
            fi;
#endif
#ifndef NO_NUMBERS
            number[message] = (rule == WIDE -> FIRST_NUMBER + message : 0);
#endif
            message_state[message] = PENDING;
            push(RING(ENDPOINT(rule, tag[message])), message);
            if
            :: rts == NONE -> rts = message; rts_endpoint = ENDPOINT(rule, tag[message])
            :: true
            fi;
            rule = 0
        }
    }
    if
    :: d_step { rts != NONE; push(RING(rts_endpoint), CANCEL + rts) }
    :: else
    fi
}

inline fence(at) {
#ifdef NO_FENCES
    skip
#else
    d_step { push(RING(at), FENCE); fences++ }
#endif
}

/* The sender's background thread. */
active proctype answer() {
end:
    do
    :: atomic { notice -> outgoing = notice };
        fence(0);
        if
        :: notice == HOME -> fence(1)
        :: else
        fi;
        notice = 0
    od
}

inline move_receives_out(at) {
    d_step {
        do
        :: lengths[POSTED(at)] > 0 ->
            receive_state[ITEM(POSTED(at), 0)] = MOVING;
            push(HELD, ITEM(POSTED(at), 0));
            remove_at(POSTED(at), 0)
        :: else -> break
        od;
        skip
    }
}

/* A stable sort by number, in which those without one come last. */
#define KEY(message) (number[message] -> number[message] : NONE)

inline move_messages_out(at) {
    d_step {
        do
        :: lengths[UNEXPECTED(at)] > 0 ->
            found = ITEM(UNEXPECTED(at), 0);
            remove_at(UNEXPECTED(at), 0);
            lent[found] = found == rts;
#ifndef NO_LOW_NUMBERS
            number[found] = (to == WIDE && !number[found] -> lengths[MOVED] + 1 : number[found]);
#endif
            FIND(MOVED, KEY(ITEM(MOVED, place)) > KEY(found));
            place = (place == NONE -> lengths[MOVED] : place);
            insert_at(MOVED, place, found)
        :: else -> break
        od;
        skip
    }
}

inline move_messages_in(at) {
    d_step {
#ifdef OLD_BEHIND_NEW
        other = lengths[UNEXPECTED(at)];
#else
        other = 0;
#endif
        do
        :: FIND(MOVED, ENDPOINT(to, tag[ITEM(MOVED, place)]) == at);
            if
            :: place == NONE -> break
            :: else
            fi;
            found = ITEM(MOVED, place);
            remove_at(MOVED, place);
            number[found] = (to == HOME -> 0 : number[found]);
            insert_at(UNEXPECTED(at), other, found);
            other++
        od;
        skip
    }
}

/* With the router's mutex. */
inline change() {
    incoming = FROZEN;
    move_receives_out(0);
    move_receives_out(1);
    d_step {
        FIND(HELD, wanted[ITEM(HELD, place)] == ANY);
        objected = place != NONE
    }
    if
    :: objected -> to = HOME
    :: else ->
        notice = to;
        !notice && !fences;
        if
        :: to == HOME -> move_messages_out(1)
        :: else
        fi;
        move_messages_out(0);
        move_messages_in(0);
        move_messages_in(1)
    fi;
    do
    :: d_step {
        lengths[HELD] > 0;
        i = ITEM(HELD, 0);
        remove_at(HELD, 0);
        post(i, ENDPOINT(to, wanted[i]))
    }
    :: lengths[HELD] == 0 -> break
    od;
    atomic { incoming = to; objected = false }
}

/* The receiver's background thread. */
active proctype widen() {
    byte turn;
    mtype to;
    bool objected;

    for (turn : 1 .. WIDENINGS) {
end:
        d_step { !changing && incoming == HOME; changing = true; to = WIDE }
        change();
        changing = false
    }
}

inline cancel_receive(receive) {
    d_step {
#ifndef CANCEL_WHILE_MOVING
        receive_state[receive] != MOVING;
#endif
        FIND(POSTED(posted_at[receive]), ITEM(POSTED(posted_at[receive]), place) == receive);
        if
        :: place != NONE ->
            remove_at(POSTED(posted_at[receive]), place);
            receive_state[receive] = CANCELLED
        :: else -> assert(receive_state[receive] == MATCHED)
        fi
    }
}

active proctype receiver() {
    byte call;
    mtype rule, to;
    bool probes, objected;

    for (call : 0 .. CALLS - 1) {
        atomic {
            if
            :: wanted[call] = 0
            :: wanted[call] = 1
            :: wanted[call] = ANY
            fi;
            if
            :: probes = false
            :: probes = true
            fi
        }
route:
        rule = incoming;
        if
#ifdef PROBE_WHILE_FROZEN
        :: rule == FROZEN && probes
#endif
        :: rule == FROZEN || (rule == WIDE && wanted[call] == ANY) ->
            d_step { !changing; changing = true; to = HOME }
            if
            :: incoming == WIDE && wanted[call] == ANY -> change()
            :: else
            fi;
            changing = false;
            goto route
        :: else
        fi;
        atomic {
#ifndef NO_RECEIVER_CHECK
            if
            :: rule != incoming -> goto route
            :: else
            fi;
#endif
            d_step {
                if
                :: probes ->
                    search(ENDPOINT(rule, wanted[call]), wanted[call]);
                    if
                    :: place != NONE ->
                        found = ITEM(UNEXPECTED(ENDPOINT(rule, wanted[call])), place);
                        check_order(wanted[call], found, call)
                    :: else
                    fi;
                    wanted[call] = 0
                :: else -> post(call, ENDPOINT(rule, wanted[call]))
                fi;
                rule = 0;
                probes = false
            }
        }
    }
    if
    :: receive_state[0] -> cancel_receive(0)
    :: true
    fi
}

active proctype at_rest() {
    atomic {
        timeout;
        for (i : 0 .. CALLS - 1) {
            for (other : 0 .. MESSAGES - 1) {
                assert(!(receive_state[i] == PENDING && message_state[other] == PENDING &&
                         FITS(wanted[i], other)))
            }
        }
        skip
    }
}
