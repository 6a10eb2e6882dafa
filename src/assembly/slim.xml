<?xml version="1.0" encoding="UTF-8"?>
<!-- Needs Java, and computes in plain Java. -->
<assembly xmlns="http://maven.apache.org/ASSEMBLY/2.2.0">
  <id>${platform}-slim</id>
  <componentDescriptors>
    <componentDescriptor>parts/program.xml</componentDescriptor>
  </componentDescriptors>
</assembly>
