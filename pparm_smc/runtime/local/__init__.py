"""All parties of one run on this machine, as processes or as threads.

The launcher starts one worker, which loads the libraries and forks the others. Each gets its task
over a private pipe, and they then talk gRPC to each other as separate machines would.
"""
