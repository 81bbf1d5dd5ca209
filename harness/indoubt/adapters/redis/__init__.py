"""Makes redis-py's commands points, and puts the keys' expiry on the world's clock, on a real server or fakeredis."""
