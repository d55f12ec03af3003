#include "model/roster.h"

struct keyed_member {
    struct thread_key key;
    struct member *member;
};

struct sighting {
    struct sighting_key {
        uint64_t input, description_id;
    } key;
    struct member *member;
};

struct user {
    const struct thread *description;
    struct member *member;
};

static struct thread_key key_of(uint32_t input, const struct thread *description) {
    struct thread_key key = {.input = input, .pid = description->pid, .tid = description->tid};
    if (key.tid == UNKNOWN) {
        key.name_id = pool_id(description->name);
        key.process_id = key.pid == UNKNOWN ? pool_id(description->process) : 0;
    }
    return key;
}

static void rename_member(struct roster *roster, struct member *member,
                          const struct thread *description) {
    struct alias *alias = arena_alloc(&roster->aliases, sizeof *alias);
    if (!alias)
        return;
    *alias = (struct alias){description, member->aliases};
    member->aliases = alias;
    if (description->name)
        member->thread.name = description->name;
    if (description->process)
        member->thread.process = description->process;
}

static struct member *first_sight(struct roster *roster, uint32_t input,
                                  const struct thread *description) {
    struct thread_key key = key_of(input, description);
    struct keyed_member *keyed = POOL_ENTRY(&roster->by_key, struct keyed_member, key);
    struct user *user = POOL_ENTRY(&roster->last_user, struct user, description);
    if (!keyed || !user)
        return NULL;
    if (!keyed->member)
        keyed->member = user->member ? user->member
                                     : pool_append(&roster->members, description,
                                                   sizeof *description, sizeof(struct member));
    if (keyed->member && keyed->member != user->member)
        rename_member(roster, keyed->member, description);
    return user->member = keyed->member;
}

const struct member *roster_add(struct roster *roster, uint32_t input,
                                const struct thread *thread) {
    const struct thread *description = tables_import_thread(&roster->descriptions, thread);
    struct sighting_key key = {input, pool_id(description)};
    struct sighting *seen = description ? POOL_ENTRY(&roster->seen, struct sighting, key) : NULL;
    if (seen && !seen->member)
        seen->member = first_sight(roster, input, description);
    return seen ? seen->member : NULL;
}

const struct thread *roster_thread(struct roster *roster, const struct batch *batch,
                                   const struct thread *thread) {
    struct sighting *known =
        thread ? CACHED(&roster->known, batch->tables, struct sighting, thread) : NULL;
    if (known && (!known->member || known->key.input != batch->input))
        *known = (struct sighting){{.input = batch->input},
                                   (struct member *)roster_add(roster, batch->input, thread)};
    return known && known->member ? &known->member->thread : NULL;
}

const struct member *roster_keyed(const struct thread_key *key) {
    return key ? ((const struct keyed_member *)key)->member : NULL;
}

const struct member *roster_find(const struct roster *roster, uint32_t input, uint64_t pid,
                                 uint64_t tid) {
    struct thread_key key = {.input = input, .pid = pid, .tid = tid};
    return roster_keyed(pool_find(&roster->by_key, &key, sizeof key));
}

void roster_restart(struct roster *roster) {
    pool_free(&roster->by_key);
    pool_free(&roster->seen);
    pool_free(&roster->last_user);
    cache_clear(&roster->known);
}

void roster_free(struct roster *roster) {
    tables_free(&roster->descriptions);
    pool_free(&roster->members);
    pool_free(&roster->by_key);
    pool_free(&roster->seen);
    pool_free(&roster->last_user);
    arena_free(&roster->aliases);
    cache_free(&roster->known);
}
