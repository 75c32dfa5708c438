name: summa
version: 0.2.0
description: Keeps large tool outputs out of the context, archives every turn, and hands tasks between agents
