"""It spins three calls deep, and each call goes through a trampoline that Python makes."""


def inner():
    progress = 0
    for number in range(1000000):
        progress += number


def middle():
    inner()


def outer():
    while True:
        middle()


outer()
