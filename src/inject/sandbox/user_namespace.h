/* A user namespace in which our ids stay as they are: all of them for root, and else our own. */
#pragma once

/* Returns a descriptor for setns(), or -1 with errno set. */
int user_namespace_new(void);
