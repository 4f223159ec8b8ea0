/* Huge pages for the objects of a large load, where page faults take a third of the time. */
#ifndef FARPICKLE_READ_ARENAS_H
#define FARPICKLE_READ_ARENAS_H

/* Between these two calls, which nest, this thread is expected to fill whatever it allocates. */
void arenas_expect_many(void);
void arenas_expect_no_more(void);

#endif
