@id("local")
permit (principal == Principal::"local", action, resource);
